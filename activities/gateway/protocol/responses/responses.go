// Package responses is OpenAI's Responses.
package responses

import (
	"net/http"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Protocol is Responses.
var Protocol protocol.Protocol = format{}

type format struct{}

const historyField = "input"

func (format) API() experiments.API { return experiments.OpenAIResponses }
func (format) Path() string         { return "/responses" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) { protocol.SetBearer(header, key) }
