// Package protocols lists the wire formats.
package protocols

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/chat"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/messages"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/responses"
	"github.com/nightlab-dev/nightlab/experiments"
)

var all = []protocol.Protocol{chat.Protocol, messages.Protocol, responses.Protocol}

func init() {
	for _, p := range all {
		experiments.RegisterAPI(p.API())
	}
}

// All returns every protocol.
func All() []protocol.Protocol { return slices.Clone(all) }

// Of returns the protocol of an api, or nil. A script answers in any, and is asked in Chat Completions.
func Of(api experiments.API) protocol.Protocol {
	if api == experiments.Scripted {
		return chat.Protocol
	}
	return find(func(p protocol.Protocol) bool { return p.API() == api })
}

// At returns the protocol that is served at a path, under any prefix, or nil.
func At(path string) protocol.Protocol {
	return find(func(p protocol.Protocol) bool { return strings.HasSuffix(path, p.Path()) })
}

func find(wanted func(protocol.Protocol) bool) protocol.Protocol {
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i]
	}
	return nil
}
