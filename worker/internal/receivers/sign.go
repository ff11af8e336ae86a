package receivers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// signingKeys are Standard Webhooks secrets, decoded.
type signingKeys [][]byte

func parseSigningKeys(secrets []flows.Secret) (keys signingKeys, err error) {
	for i, secret := range secrets {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.Reveal(), "whsec_"))
		if err != nil || len(key) == 0 {
			return nil, fmt.Errorf("sign: secret %d is not base64, with or without the prefix whsec_", i+1)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// signer keeps its keyed hashes from one request to the next. It is not for concurrent use.
type signer struct {
	macs          []hash.Hash
	scratch, list []byte
}

func (k signingKeys) signer() (s signer) {
	for _, key := range k {
		s.macs = append(s.macs, hmac.New(sha256.New, key))
	}
	return s
}

func (s *signer) sign(f *fields, id string, at time.Time, body []byte) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	s.list = s.list[:0]
	for _, mac := range s.macs {
		s.scratch = append(append(append(append(s.scratch[:0], id...), '.'), timestamp...), '.')
		mac.Reset()
		mac.Write(s.scratch)
		mac.Write(body)
		s.list = base64.StdEncoding.AppendEncode(append(s.list, " v1,"...), mac.Sum(s.scratch[:0]))
	}
	f.set("webhook-id", id)
	f.set("webhook-timestamp", timestamp)
	f.set("webhook-signature", string(s.list[1:]))
}
