package receivers

import (
	"context"
	"sync/atomic"
	"time"
)

// credential is a header value that was fetched and can be refused.
type credential struct {
	value string
	// cookies is the session that a CSRF token belongs to.
	cookies string
	// expires is zero if only a refusal ends it.
	expires time.Time
}

func (c *credential) valid() bool {
	return c != nil && (c.expires.IsZero() || time.Now().Before(c.expires))
}

func (c *credential) secrets() []string {
	if c == nil {
		return nil
	}
	return append(authorizationSecrets(c.value), cookieSecrets(c.cookies)...)
}

// credentialCache lets concurrent attempts share one fetch, also a failed one.
type credentialCache struct {
	fetch   func(context.Context) (*credential, error)
	turn    chan struct{}
	current atomic.Pointer[credential]
	failure atomic.Pointer[error]
}

func newCredentialCache(fetch func(context.Context) (*credential, error)) *credentialCache {
	return &credentialCache{fetch: fetch, turn: make(chan struct{}, 1)}
}

func (c *credentialCache) get(ctx context.Context, deadline time.Time) (*credential, error) {
	if current := c.current.Load(); current.valid() {
		return current, nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	earlier := c.failure.Load()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return c.renew(ctx, earlier)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// renew fetches, unless another attempt did while this one waited for its turn.
func (c *credentialCache) renew(ctx context.Context, earlier *error) (*credential, error) {
	if current := c.current.Load(); current.valid() {
		return current, nil
	}
	if failure := c.failure.Load(); failure != earlier {
		return nil, *failure
	}
	fresh, err := c.fetch(ctx)
	if err == nil {
		c.current.Store(fresh)
	} else if ctx.Err() == nil { // the others may have time left
		c.failure.Store(&err)
	}
	return fresh, err
}

// drop forgets a refused credential, but not one that has already replaced it.
func (c *credentialCache) drop(refused *credential) { c.current.CompareAndSwap(refused, nil) }
