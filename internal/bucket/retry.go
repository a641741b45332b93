package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/cenkalti/backoff/v5"
	"gocloud.dev/gcerrors"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const retryLimit = time.Minute

// ErrUnreachable is wrapped once retries have run out, or the context has ended. A write may still have succeeded.
var ErrUnreachable = errors.New("the bucket cannot be reached")

// retry repeats a request until it succeeds, fails permanently, ctx ends or the time for retries runs out.
func (b *Bucket) retry(ctx context.Context, key string, request func() error) error {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 100*time.Millisecond, 5*time.Second
	var refused error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := request()
		if err != nil && !isTransient(err) {
			refused, err = b.explain(key, err), nil
		}
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(b.retryFor))
	if err != nil && ctx.Err() != nil {
		return b.interrupted(ctx, key)
	}
	if err != nil {
		// The cause is not wrapped: its timeouts are not the caller's.
		return fmt.Errorf("%s: %w; check the network and AWS_ENDPOINT_URL (%s)", b.locate(key), ErrUnreachable, rootCause(err).Error())
	}
	return refused
}

// interrupted wraps ErrUnreachable as well as the context's error, so that no caller takes the file for damaged.
func (b *Bucket) interrupted(ctx context.Context, key string) error {
	return fmt.Errorf("%s: %w: %w", b.locate(key), ErrUnreachable, ctx.Err())
}

// rootCause strips the client's layers, down to what the server or the network said.
func rootCause(err error) error {
	if said, ok := errors.AsType[smithy.APIError](err); ok {
		return said
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return unsent.Err
	}
	return err
}

// statusOf gives the HTTP status and S3's error code, where the server answered.
func statusOf(err error) (status int, code string) {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	if said, ok := errors.AsType[smithy.APIError](err); ok {
		code = said.ErrorCode()
	}
	return status, code
}

// isTransient reports whether the same request could succeed later.
func isTransient(err error) bool {
	if errors.As(err, new(*fs.PathError)) || gcerrors.Code(err) == gcerrors.InvalidArgument {
		return false
	}
	switch status, code := statusOf(err); status {
	// S3 answers 409 while another conditional write of the key is under way.
	case http.StatusConflict, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	default:
		return status < 300 || status >= 500 || code == "RequestTimeout"
	}
}

// explain uses S3's own codes, since gocloud reports a missing bucket as a missing key.
func (b *Bucket) explain(key string, err error) error {
	switch status, code := statusOf(err); {
	case code == "NoSuchKey":
		return &fs.PathError{Op: "open", Path: b.locate(key), Err: fs.ErrNotExist}
	case status == http.StatusPreconditionFailed:
		return &fs.PathError{Op: "create", Path: b.locate(key), Err: fs.ErrExist}
	case code == "NoSuchBucket":
		return badinput.Errorf("there is no bucket %q; make it first, or check the name and AWS_ENDPOINT_URL", b.name)
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		return badinput.Errorf("the bucket %q is in another region; set AWS_REGION (%s)", b.name, code)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || code == "ExpiredToken" || code == "InvalidToken":
		return badinput.Errorf("access to %s is denied (%s); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list, get, put and delete there", b.locate(key), code)
	case status == http.StatusNotFound || status == http.StatusNotImplemented:
		return badinput.Errorf("%s: the server does not answer as S3 does (%s); check AWS_ENDPOINT_URL", b.locate(key), rootCause(err).Error())
	}
	return fmt.Errorf("%s: %s", b.locate(key), rootCause(err).Error())
}
