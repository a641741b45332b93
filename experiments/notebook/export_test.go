package notebook

// Helpers for the tests in package notebook_test.
var (
	NewTestLab      = newLab
	RegisterForTest = register
	SlotForTest     = slotOf
	ScoredForTest   = scored
	ResultsForTest  = resultsOf
	TwoArmsForTest  = twoArms
)
