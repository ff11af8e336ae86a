package receivers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/redrive-nats/redrive/flows"
)

// tokenMargin is how long before its end a token is replaced.
const tokenMargin = 30 * time.Second

// oauthSource gets tokens by the client credentials grant.
type oauthSource struct {
	*credentialCache
	grant  *clientcredentials.Config
	client *http.Client
}

func newOAuthSource(config *flows.OAuth2, trust *tls.Config) *oauthSource {
	s := &oauthSource{
		grant: &clientcredentials.Config{
			TokenURL: config.TokenURL, Scopes: config.Scopes,
			ClientID: config.ClientID, ClientSecret: config.ClientSecret.Reveal(),
		},
		client: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if config.ClientSecret == "" { // the client certificate authenticates: RFC 8705
		s.grant.AuthStyle = oauth2.AuthStyleInParams
	}
	s.credentialCache = newCredentialCache(s.fetchToken)
	return s
}

func (s *oauthSource) fetchToken(ctx context.Context) (*credential, error) {
	token, err := s.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
	if err != nil {
		return nil, fmt.Errorf("fetching the OAuth2 token: %w", tokenError(err))
	}
	c := &credential{value: token.Type() + " " + token.AccessToken}
	if !httpguts.ValidHeaderFieldValue(c.value) {
		return nil, errors.New("the OAuth2 token cannot be sent in a header")
	}
	if !token.Expiry.IsZero() {
		c.expires = token.Expiry.Add(-min(tokenMargin, time.Until(token.Expiry)/2))
	}
	return c, nil
}

// tokenError leaves out the URL and the response body, which may hold secrets
// that nobody could recognize.
func tokenError(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		said := strings.TrimSpace(refused.ErrorCode + " " + refused.ErrorDescription)
		return errors.New(strings.TrimSuffix(statusError(refused.Response.StatusCode).Error()+": "+said, ": "))
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
