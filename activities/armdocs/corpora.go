// Package armdocs builds the index of an arm's documentation for a task, and picks the passages that the agent gets.
package armdocs

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// patience is how long to wait out an outage of the embeddings server during a run.
const patience = 10 * time.Minute

// Corpora keeps each corpus of an experiment in memory once. It is safe for concurrent use.
type Corpora struct {
	host    *environment.Host
	gateway *gateway.Gateway
	sandbox experiments.Sandbox
	working singleflight.Group
	indexes sync.Map // by the digest of a corpus
}

// New returns the corpora of the experiment that host serves.
func New(host *environment.Host, models *gateway.Gateway, sandbox experiments.Sandbox) *Corpora {
	return &Corpora{host: host, gateway: models, sandbox: sandbox}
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
func (c *Corpora) Index(ctx context.Context, docs experiments.Docs, task tasks.Task) (*retrieval.Index, error) {
	tiers, err := c.tiers(ctx, docs, task)
	if err != nil {
		return nil, err
	}
	key := digest.Of(tiers) + digest.Of(docs.Embeddings)
	index, err, _ := c.working.Do(key, func() (any, error) {
		if index, open := c.indexes.Load(key); open {
			return index, nil
		}
		lab := c.host.Lab()
		index, err := retrieval.Store{Dir: lab.Local("indexes"), Store: lab.Files, Gateway: c.gateway}.Open(ctx, tiers, embeddingOf(docs))
		if err == nil {
			c.indexes.Store(key, index)
		}
		return index, err
	})
	return index.(*retrieval.Index), err
}

func (c *Corpora) tiers(ctx context.Context, docs experiments.Docs, task tasks.Task) ([]retrieval.Tier, error) {
	var tiers []retrieval.Tier
	for _, tier := range docs.Tiers {
		if !tier.InSandbox() {
			tiers = append(tiers, retrieval.Tier{Files: tier.Files, Weight: tier.Weight})
			continue
		}
		folders, err := c.extracted(ctx, tier, task)
		if err != nil {
			return nil, err
		}
		for _, files := range folders {
			tiers = append(tiers, retrieval.Tier{Files: files, Weight: tier.Weight})
		}
	}
	return tiers, nil
}

// Searcher serves one ticket from one arm's docs.
type Searcher struct {
	index  *retrieval.Index
	docs   experiments.Docs
	ticket tasks.Ticket
}

// Searcher opens the docs for one of a task's tickets.
func (c *Corpora) Searcher(ctx context.Context, docs experiments.Docs, task tasks.Task, ticket tasks.Ticket) (Searcher, error) {
	index, err := c.Index(ctx, docs, task)
	return Searcher{index: index, docs: docs, ticket: ticket}, err
}

// ForTicket returns the passages for the ticket itself, which go with its prompt or with a rule's message.
func (s Searcher) ForTicket(ctx context.Context) (transcript.Excerpts, error) {
	if s.docs.Deliver != experiments.OracleDocs {
		return s.Search(ctx, s.ticket.Prompt)
	}
	passages, _ := s.index.Relevant(s.ticket.Relevant) // a run begins only if all match
	return s.handout(passages), nil
}

// Search returns the best passages for a query.
func (s Searcher) Search(ctx context.Context, query string) (transcript.Excerpts, error) {
	passages, err := s.index.Search(ctx, retrieval.Mode(s.docs.Search), query, s.docs.K)
	return s.handout(passages), err
}

// handout formats every delivery in the same way, so that arms differ only in their passages.
func (s Searcher) handout(passages []retrieval.Passage) transcript.Excerpts {
	if len(passages) == 0 {
		return transcript.Excerpts{}
	}
	var handout transcript.Excerpts
	parts := []string{"These passages of documentation may help."}
	for i, passage := range passages {
		parts = append(parts, fmt.Sprintf("[%d] %s\n%s", i+1, strings.Join(append([]string{passage.Path}, passage.Headings...), " > "), passage.Text))
		handout.Passages = append(handout.Passages, transcript.Passage{ID: passage.ID, Answers: lists.Filter(s.ticket.Relevant, passage.Matches)})
	}
	handout.Text = strings.ToValidUTF8(strings.Join(parts, "\n\n"), "\uFFFD")
	return handout
}
