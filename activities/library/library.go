// Package library gathers an arm's documentation for a task, and hands passages out.
package library

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// patience is how long an outage of the embeddings server is waited out, once it has been probed.
const patience = 10 * time.Minute

// Library keeps each corpus of an experiment in memory once. It is safe for concurrent use.
type Library struct {
	host    *machine.Host
	gateway *gateway.Gateway
	sandbox experiments.Sandbox
	working singleflight.Group
	indexes sync.Map // by the digest of a corpus
}

// New makes the library of the experiment that host serves.
func New(host *machine.Host, models *gateway.Gateway, sandbox experiments.Sandbox) *Library {
	return &Library{host: host, gateway: models, sandbox: sandbox}
}

// Probe embeds one word, without waiting out an outage. Docs with no embeddings pass.
func Probe(ctx context.Context, models *gateway.Gateway, docs experiments.Docs) error {
	embedding := embeddingOf(docs)
	if embedding == nil {
		return nil
	}
	embedding.Model.Patience = 2 * time.Second
	_, err := models.Embed(ctx, embedding.Model, []string{"ready"})
	return err
}

func embeddingOf(docs experiments.Docs) *retrieval.Embedding {
	e := docs.Embeddings
	if e.URL == "" {
		return nil
	}
	return &retrieval.Embedding{
		Model:       experiments.Model{API: experiments.OpenAIChat, URL: e.URL, ID: e.ID, KeyEnv: e.KeyEnv, Patience: patience},
		QueryPrefix: e.QueryPrefix, DocumentPrefix: e.DocumentPrefix,
	}
}

// Index opens the corpus that the docs give for a task.
func (l *Library) Index(ctx context.Context, docs experiments.Docs, task tasks.Task) (*retrieval.Index, error) {
	tiers, err := l.tiers(ctx, docs, task)
	if err != nil {
		return nil, err
	}
	key := digest.Of(tiers) + digest.Of(docs.Embeddings)
	index, err, _ := l.working.Do(key, func() (any, error) {
		if index, open := l.indexes.Load(key); open {
			return index, nil
		}
		lab := l.host.Lab()
		index, err := retrieval.Library{Dir: lab.Local("indexes"), Store: lab.Files, Gateway: l.gateway}.Open(ctx, tiers, embeddingOf(docs))
		if err == nil {
			l.indexes.Store(key, index)
		}
		return index, err
	})
	return index.(*retrieval.Index), err
}

func (l *Library) tiers(ctx context.Context, docs experiments.Docs, task tasks.Task) ([]retrieval.Tier, error) {
	var tiers []retrieval.Tier
	for _, tier := range docs.Tiers {
		if !tier.InSandbox() {
			tiers = append(tiers, retrieval.Tier{Files: tier.Files, Weight: tier.Weight})
			continue
		}
		folders, err := l.extracted(ctx, tier, task)
		if err != nil {
			return nil, err
		}
		for _, files := range folders {
			tiers = append(tiers, retrieval.Tier{Files: files, Weight: tier.Weight})
		}
	}
	return tiers, nil
}
