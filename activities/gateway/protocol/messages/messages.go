// Package messages is Anthropic's Messages.
package messages

import (
	"net/http"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Protocol is Messages.
var Protocol protocol.Protocol = format{}

type format struct{}

const (
	historyField = "messages"
	version      = "2023-06-01"
)

func (format) API() experiments.API { return experiments.Anthropic }
func (format) Path() string         { return "/messages" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) {
	header.Set("Anthropic-Version", version)
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}
