package retrieval

import (
	"context"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

const (
	// maxEmbeddedBytes keeps a text within the 512 tokens that small models read.
	maxEmbeddedBytes = 1400
	// vectorsPerFile is the most work that a killed builder loses.
	vectorsPerFile = 256
	// shortlist is how many passages get an exact cosine.
	shortlist = 5000
)

// dense holds a unit vector for each passage.
type dense struct {
	store     Store
	embedding Embedding
	vectors   [][]float32
	sketches  sketches
}

func (d *dense) load(ctx context.Context, passages []Passage) error {
	for batch := range slices.Chunk(passages, vectorsPerFile) {
		texts := make([]string, len(batch))
		for i, passage := range batch {
			texts[i] = d.embedding.DocumentPrefix + clip(passage.Title()+"\n"+passage.Text, maxEmbeddedBytes)
		}
		vectors, err := d.embed(ctx, texts)
		if err != nil {
			return err
		}
		d.vectors = append(d.vectors, vectors...)
	}
	d.sketches = newSketches(d.vectors)
	return nil
}

// embed goes through the cache for queries too, so that every attempt at a ticket finds the same passages.
func (d *dense) embed(ctx context.Context, texts []string) ([][]float32, error) {
	model := d.embedding.Model
	dir := filepath.Join(d.store.Dir, "vectors-"+digest.Of([]string{model.URL, model.ID}))
	vectors, err := cached(ctx, filepath.Join(dir, digest.Of(texts)), func() ([][]float32, error) {
		return d.store.Gateway.Embed(ctx, model, texts)
	})
	if err != nil {
		return nil, err
	}
	width := len(vectors[0])
	if len(d.vectors) > 0 {
		width = len(d.vectors[0])
	}
	for _, v := range vectors {
		if len(v) != width {
			return nil, badinput.Errorf("the embedding model %q gave vectors of %d numbers and of %d; if the server's model changed, delete %s",
				model.ID, width, len(v), dir)
		}
		if length := blas32.Nrm2(vector(v)); length > 0 {
			blas32.Scal(1/length, vector(v))
		}
	}
	return vectors, nil
}

// scores returns the shortlisted passages' cosines with the query.
func (d *dense) scores(ctx context.Context, query string) ([]float32, error) {
	query = clip(strings.TrimSpace(query), maxEmbeddedBytes)
	if query == "" {
		return nil, nil
	}
	asked, err := d.embed(ctx, []string{d.embedding.QueryPrefix + query})
	if err != nil {
		return nil, err
	}
	scores := make([]float32, len(d.vectors))
	for _, i := range d.sketches.nearest(asked[0], shortlist) {
		scores[i] = blas32.Dot(vector(asked[0]), vector(d.vectors[i]))
	}
	return scores, nil
}

func vector(v []float32) blas32.Vector { return blas32.Vector{N: len(v), Inc: 1, Data: v} }

// sketches keep one bit for each number of each vector: whether it is above the corpus's
// mean. At 1/32 of the vectors' size, they are quick to scan.
type sketches struct {
	mean []float32
	bits []uint64 // one sketch after another
}

func newSketches(vectors [][]float32) sketches {
	s := sketches{mean: make([]float32, len(vectors[0]))}
	for _, v := range vectors {
		for i, x := range v {
			s.mean[i] += x / float32(len(vectors))
		}
	}
	for _, v := range vectors {
		s.bits = append(s.bits, s.of(v)...)
	}
	return s
}

func (s sketches) of(v []float32) []uint64 {
	sketch := make([]uint64, (len(v)+63)/64)
	for i, x := range v {
		if x > s.mean[i] {
			sketch[i/64] |= 1 << (i % 64)
		}
	}
	return sketch
}

// nearest lists the n passages whose sketches differ least from v's, and any that tie with them.
func (s sketches) nearest(v []float32, n int) []int {
	asked := s.of(v)
	distances, counts := make([]int, len(s.bits)/len(asked)), make([]int, len(v)+1)
	for passage := range distances {
		for i, word := range asked {
			distances[passage] += bits.OnesCount64(word ^ s.bits[passage*len(asked)+i])
		}
		counts[distances[passage]]++
	}
	limit := 0
	for within := 0; within < min(n, len(distances)); limit++ {
		within += counts[limit]
	}
	var near []int
	for passage, distance := range distances {
		if distance < limit {
			near = append(near, passage)
		}
	}
	return near
}
