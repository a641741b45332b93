// Package bucket stores files under a prefix of an S3 bucket, and retries through short outages.
package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const (
	// openTimeout is short, since a wrong address is likelier than an outage.
	openTimeout     = 5 * time.Second
	keptConnections = 64
	maxPrefix       = 400 // of the 1,024 bytes that S3 allows in a key
)

// Bucket is a prefix in a bucket. Keys are slash-separated and relative to it.
// It is safe for concurrent use.
type Bucket struct {
	blobs        *blob.Bucket
	name, prefix string
	meter        *meter
	retryFor     time.Duration // how long a failing request is retried
}

var (
	urlPattern  = regexp.MustCompile(`^(?i:[a-z][a-z0-9+.-]+://|s3:)`)
	namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
)

// IsURL reports whether location looks like a URL, valid or not, and so is not a folder.
func IsURL(location string) bool { return urlPattern.MatchString(location) }

// parse gives a prefix that is empty or ends in a slash.
func parse(url string) (name, prefix string, err error) {
	refuse := func(why string) (string, string, error) {
		return "", "", badinput.Errorf("cannot use %q: %s; write s3://BUCKET/PREFIX", url, why)
	}
	scheme, rest, _ := strings.Cut(url, "://")
	if !strings.EqualFold(scheme, "s3") {
		return refuse("it does not begin with s3:// (for another server that speaks S3, set AWS_ENDPOINT_URL)")
	}
	name, prefix, _ = strings.Cut(strings.TrimRight(rest, "/"), "/")
	switch {
	case !namePattern.MatchString(name):
		return refuse("a bucket's name has 3 to 63 small letters, digits, dots and hyphens (a server's address goes in AWS_ENDPOINT_URL)")
	case prefix == "":
		return name, "", nil
	case len(prefix) > maxPrefix:
		return refuse(fmt.Sprintf("the prefix is longer than %d bytes", maxPrefix))
	case strings.ContainsAny(prefix, `?#\`) || strings.ContainsFunc(prefix, unicode.IsControl) || !utf8.ValidString(prefix):
		return refuse(`the prefix may not hold ?, #, \ or anything but text (settings go in AWS_REGION and AWS_ENDPOINT_URL)`)
	case slices.ContainsFunc(strings.Split(prefix, "/"), func(part string) bool { return part == "" || part == "." || part == ".." }):
		return refuse("a part of the prefix is empty, . or ..")
	}
	return name, prefix + "/", nil
}

// Open connects to s3://BUCKET/PREFIX, and checks that it can be listed. The
// endpoint, region and keys come from AWS's usual variables and files.
func Open(ctx context.Context, url string) (*Bucket, error) {
	name, prefix, err := parse(url)
	if err != nil {
		return nil, err
	}
	b := &Bucket{name: name, prefix: prefix, meter: &meter{stall: stallLimit}, retryFor: openTimeout / 2}
	if err := b.connect(ctx); err != nil {
		if ctx.Err() != nil {
			err = b.interrupted(ctx, "")
		}
		return nil, err
	}
	probe, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err = b.retry(ctx, "", func() error {
		_, _, err := b.blobs.ListPage(probe, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: prefix, Delimiter: "/"})
		return err
	})
	if err != nil {
		return nil, err
	}
	b.retryFor = retryLimit
	return b, nil
}

func (b *Bucket) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = keptConnections })))
	if err != nil {
		return badinput.Errorf("cannot open %s: %s; check AWS_PROFILE and AWS's config file", b.URL(), err.Error())
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return badinput.Errorf("there are no keys for %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%s)", b.URL(), err.Error())
	}
	b.meter.client = settings.HTTPClient
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.UsePathStyle = o.BaseEndpoint != nil
		o.HTTPClient, o.Retryer = b.meter, aws.NopRetryer{}
		// Many servers besides Amazon's refuse the newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	})
	b.blobs, err = s3blob.OpenBucket(ctx, client, b.name, &s3blob.Options{RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired})
	return err
}

// URL is the bucket's address in its plain form, with no slash at the end.
func (b *Bucket) URL() string { return b.locate("") }

func (b *Bucket) locate(key string) string {
	return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix+key, "/")
}
