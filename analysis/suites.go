package analysis

import (
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// cluster is tasks that move together: those of one suite, or else a single task.
type cluster struct {
	share        float64 // of all the tasks
	arm, control float64 // the means over its tasks
}

// clustersOf makes a cluster of each suite, if there are several. Otherwise the tasks are a draw from the one suite.
func clustersOf(strata []stratum) (clusters []cluster, suites int) {
	bySuite := lists.GroupBy(strata, func(s stratum) string { return s.suite })
	add := func(tasks ...stratum) {
		c := cluster{share: float64(len(tasks)) / float64(len(strata))}
		for _, s := range tasks {
			c.arm += s.arm.mean() / float64(len(tasks))
			c.control += s.control.mean() / float64(len(tasks))
		}
		clusters = append(clusters, c)
	}
	for _, suite := range slices.Sorted(maps.Keys(bySuite)) {
		if suite != "" && len(bySuite) > 1 {
			add(bySuite[suite]...)
			suites++
			continue
		}
		for _, s := range bySuite[suite] {
			add(s)
		}
	}
	return clusters, suites
}

// testOfClusters is about tasks like these.
func testOfClusters(clusters []cluster) scoreTest {
	var m means
	for _, c := range clusters {
		m.arm += c.share * c.arm
		m.control += c.share * c.control
		m.armWeight += square(c.share)
	}
	for _, c := range clusters {
		m.addUnit(c.arm, c.control, c.share)
	}
	return testOfUnits(m)
}

// swapped gives the strata in which the arms' labels are swapped for a whole cluster at a time.
func swapped(clusters []cluster) []stratum {
	return lists.Map(clusters, func(c cluster) stratum {
		weight := c.share * float64(len(clusters))
		return stratum{arm: cell{weight * c.arm}, control: cell{weight * c.control}}
	})
}

// suitesOf gives the suite of each task that has one.
func suitesOf(trials []Trial) map[string]string {
	suites := map[string]string{}
	for _, t := range trials {
		if t.Suite != "" {
			suites[t.Task] = t.Suite
		}
	}
	return suites
}
