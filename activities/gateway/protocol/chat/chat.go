// Package chat is OpenAI's Chat Completions, which most servers speak.
package chat

import (
	"net/http"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Protocol is Chat Completions.
var Protocol protocol.Protocol = format{}

type format struct{}

const historyField = "messages"

func (format) API() experiments.API { return experiments.OpenAIChat }
func (format) Path() string         { return "/chat/completions" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) { protocol.SetBearer(header, key) }
