package acks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/redrive-nats/redrive/store"
)

const macSize = 18

var errUnknownToken = errors.New("unknown token: use the Redrive-Ack-Url or Redrive-Ack-Subject header exactly as it came")

// Addresses returns the subject and, with a public URL, the URL on which a
// message is acknowledged.
func (k *Desk) Addresses(key store.Key, round int) (subject, url string) {
	token := k.token(key, round)
	if k.PublicURL != "" {
		url = k.PublicURL + "/acks/" + token
	}
	return k.State.Names.Ack(token), url
}

// token names a message and is signed, so it can be checked after the wait is
// gone, when a repeat must be told from a forgery.
func (k *Desk) token(key store.Key, round int) string {
	name := []byte(strconv.Itoa(round) + "." + key.String())
	return base64.RawURLEncoding.EncodeToString(append(k.sign(name), name...))
}

func (k *Desk) sign(name []byte) []byte {
	mac := hmac.New(sha256.New, *k.key.Load())
	mac.Write(name)
	return mac.Sum(nil)[:macSize]
}

func (k *Desk) open(token string) (key store.Key, round int, err error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	// The decoder passes over line breaks, which would end up in a subject.
	if err != nil || len(raw) <= macSize || strings.ContainsAny(token, "\r\n") || !hmac.Equal(raw[:macSize], k.sign(raw[macSize:])) {
		return key, 0, errUnknownToken
	}
	number, name, _ := strings.Cut(string(raw[macSize:]), ".")
	if round, err = strconv.Atoi(number); err == nil {
		key, err = store.ParseKey(name)
	}
	return key, round, err
}
