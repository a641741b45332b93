package analysis

import "github.com/nightlab-dev/nightlab/internal/lists"

// RankScore is a mean over queries, with an interval for queries like them.
type RankScore struct {
	Mean     float64
	Interval Interval
}

// RecallAt is the share of queries with a relevant passage among the first k.
// A rank is that of a query's first relevant passage, from 1, or 0 if none was found.
func RecallAt(k int, ranks []int) RankScore {
	return rankScore(ranks, func(rank int) float64 {
		if rank > k {
			return 0
		}
		return 1
	})
}

// MRR is the mean reciprocal rank, of ranks as RecallAt takes them.
func MRR(ranks []int) RankScore {
	return rankScore(ranks, func(rank int) float64 { return 1 / float64(rank) })
}

func rankScore(ranks []int, worth func(rank int) float64) RankScore {
	if len(ranks) == 0 {
		return RankScore{Interval: Interval{0, 1}}
	}
	cells := lists.Map(ranks, func(rank int) cell {
		if rank < 1 {
			return cell{0}
		}
		return cell{worth(rank)}
	})
	mean := taskMean(cells)
	return RankScore{Mean: mean, Interval: meanInterval(cells, mean)}
}
