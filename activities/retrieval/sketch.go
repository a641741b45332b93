package retrieval

import "math/bits"

// sketches keep one bit of each number of each vector: whether it is above the
// corpus's mean. They are a thirty-second of the size, and so quick to scan.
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
