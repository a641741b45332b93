package experiments

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	noArms     = someTasks + aModel
	pricedFile = someTasks + "model: {url: http://127.0.0.1:1/v1, id: m, price: {input: 1, output: 2}}\n"
	twoArms    = "arms: {control: , other: {prompt: {append: B}}}\n"
	ideas      = `prompt: {append: Shared.}
tools: [bash]
changes:
  second: {prompt: {append: Two., prepend: Before.}, tools: [edit]}
  first: {prompt: {append: One.}, rules: [loop-breaker], files: {b.txt: b.txt}}
  third: {rules: [{name: late, when: calls > 9, say: Hurry.}], files: {a.txt: b.txt}, notes: N.md, instructions: b.txt}
`
	guide = "# Title\n\n## Tests\n\nRun them.\n\n## Style\n\nBe plain.\n\n## Tour\n\nRead it all.\n"
)

var ideaFiles = files{"b.txt": "Given.\n"}

func TestChangesAddUpInTheFilesOrder(t *testing.T) {
	changes := mustLoad(t, noArms+ideas, ideaFiles).Changes
	require.Equal(t, []string{"second", "first", "third"}, changes.Names())
	all := changes.Sum("all", changes.Each)
	require.Equal(t, Prompt{Prepend: "Before.", Append: "Shared.\n\nTwo.\n\nOne."}, all.Prompt)
	require.Equal(t, []string{"bash", "edit"}, all.Tools)
	require.Equal(t, []string{"a.txt", "b.txt"}, lists.Map(all.Toolbox.Files, func(f GivenFile) string { return f.Path }))
	require.Len(t, all.Rules, len(changes.Each[1].Rules)+1)
	require.Equal(t, "N.md", all.Notes)
}

// overlapping has texts that begin alike, and changes that share docs.
const overlapping = `prompt: {append: Be brief}
instructions: b.txt
docs: one
changes:
  a: {prompt: {append: Be briefer.}, instructions: more.txt, docs: {tiers: [one, two]}}
  b: {prompt: {append: Be briefer. Be kind.}, docs: {k: 9}}
  c: {instructions: b.txt, docs: two}
`

var overlappingFiles = files{"b.txt": "Given.\n", "more.txt": "Given. More.\n", "one/a.md": "One.", "two/a.md": "Two."}

func TestTextsAreAddedWholeAndTiersOnce(t *testing.T) {
	changes := mustLoad(t, noArms+overlapping, overlappingFiles).Changes
	all := changes.Sum("", changes.Each)
	require.Equal(t, "Be brief\n\nBe briefer.\n\nBe briefer. Be kind.", all.Prompt.Append)
	require.Equal(t, "Given.\n\nGiven. More.\n\nGiven.\n", all.Instructions.Files["AGENTS.md"])
	require.Equal(t, []int{2, 9}, []int{len(all.Docs.Tiers), all.Docs.K})
}

func TestTheConfirmedArmIsTheOneThatTrialsHad(t *testing.T) {
	for _, text := range []string{ideas, overlapping} {
		changes := mustLoad(t, noArms+text, overlappingFiles).Changes
		for set := ChangeSet(1); set < 8; set++ {
			on := lists.Filter(changes.Each, func(a Arm) bool { return set.Has(slices.Index(changes.Names(), a.Name)) })
			confirmed := mustLoad(t, noArms+text+"confirm: "+quoted(lists.Map(on, func(a Arm) string { return a.Name })), overlappingFiles)
			require.Nil(t, confirmed.Changes)
			require.Equal(t, []string{changes.Base.Digest(), changes.Sum("", on).Digest()}, lists.Map(confirmed.Arms, Arm.Digest), set)
		}
	}
}

func TestEachChangeIsInOneTrialOfAPairByItsOwnFairCoin(t *testing.T) {
	e := mustLoad(t, noArms+ideas+"attempts: 2000", ideaFiles).Experiment
	sets := map[ChangeSet]int{}
	for _, block := range e.Blocks() {
		sets[e.DrawnFor(block)]++
		var had []string
		for _, id := range e.TrialsOf(block) {
			had = append(had, lists.Map(e.ChangesOf(id), func(a Arm) string { return a.Name })...)
		}
		require.ElementsMatch(t, e.Changes.Names(), had)
	}
	require.Len(t, sets, 8)
	for _, blocks := range sets {
		require.InEpsilon(t, e.BlockCount()/8, blocks, 0.2)
	}
}

func TestAnAblatedFileIsTheSumOfItsSections(t *testing.T) {
	for _, saved := range []string{guide, "\ufeff" + strings.ReplaceAll(guide, "\n", "\r\n")} {
		changes := mustLoad(t, noArms+"ablate: guide.md", files{"guide.md": saved}).Changes
		require.Equal(t, []string{"tests", "style", "tour"}, changes.Names())
		require.Equal(t, guide, changes.Sum("", changes.Each).Instructions.Files["AGENTS.md"])
		require.Equal(t, "# Title\n\n## Tour\n\nRead it all.\n", changes.Sum("", changes.Each[2:]).Instructions.Files["AGENTS.md"])
	}
}

// confirm writes a confirming experiment, and loads it.
func confirm(t *testing.T, f *File, c Confirmation) (*File, []string) {
	t.Helper()
	paths, err := f.WriteConfirmation(f.Sandbox.Hidden[0], c)
	require.NoError(t, err)
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	confirming, err := Load(t.Context(), paths[0], store, t.TempDir(), nil)
	require.NoError(t, err)
	return confirming, paths
}

func TestAConfirmationKeepsTheSettingsAndOverwritesNothing(t *testing.T) {
	f := mustLoad(t, noArms+ideas+"design: &anchored {effect: 0.2}", ideaFiles)
	first, paths := confirm(t, f, Confirmation{Keep: []string{"first"}, OnlySaves: true})
	require.Equal(t, "exp-confirm", first.Name)
	require.Equal(t, Design{Kind: Fixed, Effect: 0.2, Goal: Cheaper, Cost: Time}, first.Design)
	require.Equal(t, f.Changes.Each[1].Digest(), first.Arms[1].Digest())

	_, again := confirm(t, f, Confirmation{Keep: []string{"first"}, OnlySaves: true})
	require.Equal(t, paths, again)
	other, _ := confirm(t, f, Confirmation{Keep: []string{"second"}})
	require.Equal(t, "exp-confirm-2", other.Name)
	require.Empty(t, other.Design.Goal)
}

func TestAnAblationProposesTheSectionsThatAreKept(t *testing.T) {
	f := mustLoad(t, noArms+"ablate: guide.md", files{"guide.md": guide})
	given := func(f *File) []string {
		return lists.Map(f.Arms, func(a Arm) string { return a.Instructions.Files["AGENTS.md"] })
	}
	cut, paths := confirm(t, f, Confirmation{Keep: []string{"tests"}})
	proposed, err := os.ReadFile(paths[1])
	require.NoError(t, err)
	require.Equal(t, "# Title\n\n## Tests\n\nRun them.\n", string(proposed))
	require.Equal(t, []string{guide, string(proposed)}, given(cut))

	whole, _ := confirm(t, f, Confirmation{Keep: f.Changes.Names()})
	require.Equal(t, []string{"", guide}, given(whole))
}

func TestAcrossRepeatsTheArms(t *testing.T) {
	f := mustLoad(t, someTasks+twoArms+"across: {small: ollama/a, large: {model: ollama/b}}", nil)
	require.Equal(t, "control@small", f.Control)
	require.Equal(t, []string{"other@large on b, against control@large", "other@small on a, against control@small"},
		lists.Map(f.Compared(), func(a Arm) string {
			return fmt.Sprintf("%s on %s, against %s", a.Name, a.Model.ID, f.ControlOf(a.Name))
		}))
}

func TestAGoalFillsInTheDesign(t *testing.T) {
	for text, want := range map[string]Design{
		noArms + "design: {goal: better}":                  {Kind: Fixed},
		noArms + "design: {goal: best}":                    {Kind: Sequential, Goal: Best, Harm: IgnoreHarm},
		noArms + "design: {goal: cheaper}":                 {Kind: Fixed, Goal: Cheaper, Cost: Time},
		pricedFile + "design: {goal: cheaper}":             {Kind: Fixed, Goal: Cheaper, Cost: Dollars},
		pricedFile + "design: {goal: cheaper, cost: time}": {Kind: Fixed, Goal: Cheaper, Cost: Time},
	} {
		want.Effect = 0.1
		require.Equal(t, want, mustLoad(t, twoArms+"attempts: 3\n"+text, nil).Design, text)
	}
}

func TestMistakesInChangesAndGoals(t *testing.T) {
	changes := func(entries ...string) string { return noArms + "changes:\n  " + strings.Join(entries, "\n  ") + "\n" }
	many := make([]string, MaxChanges+1)
	for n := range many {
		many[n] = fmt.Sprintf("c%d: {prompt: {append: '%[1]d'}}", n)
	}
	one := changes(many[0])
	for _, c := range []struct{ text, want string }{
		{changes("a: {notes: A.md}", "b: {notes: B.md}"), `:5: changes "a" and "b" both set notes`},
		{changes("a: {prompt: {system: A}}", "b: {prompt: {system: B}}"), `:5: changes "a" and "b" both set prompt.system`},
		{changes("a: {model: {effort: low}}", "b: {model: {id: n}}"), `:5: changes "a" and "b" both set model`},
		{changes("a: {instructions: none}", "b: {instructions: b.txt}"), `:5: changes "a" and "b" both set instructions`},
		{changes("a: {files: {x: b.txt}}", "b: {files: {x: guide.md}}"), `:5: change "b" adds a file x`},
		{changes("a: {rules: [loop-breaker]}", "b: {rules: [loop-breaker]}"), `:5: change "b" adds a rule`},
		{changes("a: {tools: [bash], notes: A.md}"), `:4: change "a" adds nothing to the experiment's own tools`},
		{changes("a: {rules: [], notes: A.md}"), `:4: change "a" adds nothing to the experiment's own rules`},
		{changes("a: {notes: A.md}") + "notes: A.md", `:4: change "a" adds nothing to the experiment's own settings`},
		{changes("a: {instructions: b.txt}") + "instructions: {git: HEAD}", `:4: changes cannot add text to the instruction files of a commit`},
		{changes("a: {instructions: b.txt}", "b: {instructions: guide.md}"), `:5: changes "a" and "b" would each replace`},
		{changes("a: {agent: nop}"), `:4: a change cannot set agent`},
		{changes("a: {extends: b}"), `:4: unknown key "extends"`},
		{changes("Control: {notes: A.md}"), `:4: a change cannot be named Control`},
		{changes(many...), `:3: there are 51 changes`},
		{noArms + "changes: {}", `:3: there are 0 changes`},
		{one + anArm, `:5: arms takes the place of changes`},
		{one + "confirm: [c1]", `:5: there is no change "c1"`},
		{one + "design: {goal: best}", `:5: each change gets a verdict on score and on cost`},
		{one + "design: {fork: true}", `:5: fork needs one control`},
		{one + "across: {a: ollama/a, b: ollama/b}", `:5: across repeats arms`},
		{minimal + "confirm: [a]", `:4: confirm names some of the file's changes`},
		{noArms + "ablate: b.txt", `:3: b.txt has 0 sections`},
		{noArms + "ablate: guide.md\ninstructions: none", `:4: ablate gives the trials their instructions`},
		{minimal + "across: {a: ollama/a}", `:4: across needs two or more`},
		{minimal + "design: {goal: cheaper}", `:4: a goal is about arms besides the control`},
		{noArms + twoArms + "design: {goal: best, kind: fixed}", `:4: goal: best drops arms as it goes`},
		{noArms + twoArms + "design: {goal: cheaper, cost: dollars}", `:4: goal: cheaper needs a price`},
		{pricedFile + twoArms + "design: {goal: cheaper, kind: sequential}", `:4: a sequential test of cost needs the most that a trial can cost`},
	} {
		_, err := load(t, c.text, files{"b.txt": "Given.", "guide.md": guide})
		require.ErrorContains(t, err, "exp.yaml"+c.want, c.text)
	}
}
