package store

import (
	"errors"
	"fmt"
)

var (
	// ErrExists says that Create found an entry under the key.
	ErrExists = errors.New("the entry exists")
	// ErrNotFound says that there is no such entry or object.
	ErrNotFound = errors.New("not found")
	// ErrChanged says that the entry was rewritten or removed since it was read.
	ErrChanged = errors.New("the entry has changed")
	// ErrStop ends a scan without an error when the visitor returns it.
	ErrStop = errors.New("stop the scan")
)

// UnreadableError reports a value in a bucket that is not a whole entry.
type UnreadableError struct {
	Bucket string
	// Key is text, because a foreign value can have any key.
	Key      string
	Revision uint64
	Err      error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("entry %s in bucket %s is unreadable: %v", e.Key, e.Bucket, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }
