// Package leaderboard ranks arms across experiments, on the tasks that they share.
package leaderboard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Leaderboard holds one table for each set of arms that can be ranked together.
type Leaderboard struct {
	Experiments []string `json:"experiments"`
	Suite       string   `json:"suite,omitempty"` // the only suite counted
	Tables      []Table  `json:"tables"`          // real models first, then by number of tasks
	Unranked    []Entry  `json:"unranked"`        // arms whose every trial is invalid
	Retired     []string `json:"retired"`         // tasks left out

	// OfChanges names the experiments that are left out because each of their trials has a random mix of changes.
	OfChanges []string `json:"of_changes,omitempty"`
}

// Table ranks arms on tasks for which each has a score.
type Table struct {
	Scripted bool     `json:"scripted"`
	Tasks    []string `json:"tasks"`
	LeftOut  []string `json:"left_out"` // tasks that its arms ran, but not all have a score for
	Suites   []string `json:"suites"`
	Rows     []Row    `json:"rows"` // best first

	// Reordered holds the pairs whose first arm is ahead on all the tasks that the two ran, but not in this table.
	Reordered [][2]string `json:"reordered,omitempty"`
}

// Entry is one way of running the agent, whatever experiments called it.
type Entry struct {
	Name     string   `json:"arm"`              // unique on the leaderboard
	Digest   string   `json:"digest,omitempty"` // empty when imported
	Sources  []string `json:"sources"`          // each as EXPERIMENT/ARM
	Scripted bool     `json:"scripted"`
	Invalid  int      `json:"invalid"` // includes trials of the tasks that its tables leave out
}

// Row is an entry's result in one table. Its means give every task the same weight.
type Row struct {
	Entry
	Rank     int                `json:"rank"`
	Group    int                `json:"group"`  // it cannot be told apart from the first row of its group
	Trials   int                `json:"trials"` // scored
	Score    float64            `json:"score"`
	Interval analysis.Interval  `json:"interval"`
	Seconds  *float64           `json:"seconds"`  // per trial; nil if any is unknown
	Cost     *float64           `json:"cost_usd"` // likewise
	Frontier bool               `json:"frontier"` // no other row is as good for less, or better for as much
	Suites   map[string]float64 `json:"suites"`   // its score on each
}

// Build ranks the arms of the results, on one suite if one is named.
func Build(all []notebook.Results, suite string, retired map[string]notebook.Retirement) (Leaderboard, error) {
	board := Leaderboard{
		Experiments: lists.Map(all, func(r notebook.Results) string { return r.Plan.Experiment.Name }),
		Suite:       suite, Tables: []Table{}, Unranked: []Entry{}, Retired: []string{},
	}
	for _, r := range all {
		if r.Plan.Experiment.Changes != nil {
			board.OfChanges = append(board.OfChanges, r.Plan.Experiment.Name)
		}
	}
	all = lists.Filter(all, func(r notebook.Results) bool { return r.Plan.Experiment.Changes == nil })
	history, pool := pooling.HistoryOf(all), newPool(all)
	suites := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(history)) {
		own := suiteOf(history[name])
		suites[own] = true
		_, isRetired := retired[name]
		switch {
		case suite != "" && own != suite:
		case isRetired:
			board.Retired = append(board.Retired, name)
		default:
			pool.addTask(own, history[name])
		}
	}
	if suite != "" && !suites[suite] {
		delete(suites, "")
		return board, badinput.Errorf("no suite %q has trials here; those that have: %s",
			suite, cmp.Or(strings.Join(sorted(suites), ", "), "none"))
	}
	board.rank(pool)
	return board, nil
}

func suiteOf(trials []pooling.PastTrial) string {
	for _, trial := range trials {
		if trial.TaskPlan.Suite != "" {
			return trial.TaskPlan.Suite
		}
	}
	return ""
}

func (b *Leaderboard) rank(p *pool) {
	everyone := p.named()
	means := map[*arm]analysis.TaskMeans{}
	for _, a := range everyone {
		if means[a] = analysis.MeansByTask(scoresOf(a.results)); len(means[a]) == 0 {
			b.Unranked = append(b.Unranked, a.Entry)
		}
	}
	for _, scripted := range []bool{false, true} {
		arms := lists.Filter(everyone, func(a *arm) bool { return a.Scripted == scripted })
		for _, league := range analysis.ComparableSets(lists.Map(arms, func(a *arm) analysis.TaskMeans { return means[a] })) {
			table := p.table(lists.Map(league.Arms, func(i int) *arm { return arms[i] }), league.Tasks)
			for _, pair := range league.Reordered {
				table.Reordered = append(table.Reordered, [2]string{arms[pair[0]].Name, arms[pair[1]].Name})
			}
			b.Tables = append(b.Tables, table)
		}
	}
}

func (p *pool) table(arms []*arm, tasks map[string]bool) Table {
	leftOut, suites := map[string]bool{}, map[string]bool{}
	for task := range tasks {
		suites[p.suites[task]] = true
	}
	delete(suites, "")
	counted := make([][]result, len(arms))
	for i, a := range arms {
		for _, r := range a.results {
			if !tasks[r.task] {
				leftOut[r.task] = true
			} else {
				counted[i] = append(counted[i], r)
			}
		}
	}
	pairOf := func(arm, control int) analysis.Pair { return p.pair(counted[arm], counted[control]) }
	rows := lists.Map(analysis.Rank(lists.Map(counted, scoresOf), pairOf), func(place analysis.Ranking) Row {
		return p.row(arms[place.Arm].Entry, place, lists.Filter(counted[place.Arm], func(r result) bool { return analysis.ValidScore(r.Score) }))
	})
	for i, on := range analysis.Frontier(lists.Map(rows, func(r Row) analysis.ScoreAndCost { return analysis.ScoreAndCost{Score: r.Score, Cost: r.Cost} })) {
		rows[i].Frontier = on
	}
	return Table{Scripted: arms[0].Scripted, Tasks: sorted(tasks), LeftOut: sorted(leftOut), Suites: sorted(suites), Rows: rows}
}

func sorted(set map[string]bool) []string { return lists.OrEmpty(slices.Sorted(maps.Keys(set))) }

func (p *pool) row(entry Entry, place analysis.Ranking, results []result) Row {
	row := Row{
		Entry: entry, Rank: place.Rank, Group: place.Group, Trials: len(results), Score: place.Mean, Interval: place.These,
		Seconds: meanUse(results, func(r result) *float64 { return r.Seconds }),
		Cost:    meanUse(results, func(r result) *float64 { return r.Cost }),
		Suites:  map[string]float64{},
	}
	for suite, own := range lists.GroupBy(results, func(r result) string { return p.suites[r.task] }) {
		if suite != "" {
			estimate, _ := analysis.Mean(scoresOf(own))
			row.Suites[suite] = estimate.Mean
		}
	}
	return row
}

func scoresOf(results []result) []analysis.Trial {
	return lists.Map(results, func(r result) analysis.Trial { return analysis.Trial{Task: r.task, Score: r.Score} })
}

func meanUse(results []result, amount func(result) *float64) *float64 {
	mean, known := analysis.MeanUse(lists.Map(results, func(r result) analysis.Use { return analysis.Use{Task: r.task, Amount: amount(r)} }))
	if !known {
		return nil
	}
	return &mean
}
