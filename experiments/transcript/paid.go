package transcript

// DollarsPaid sums the replies whose cost is known, without those that a fork inherited.
func (t *Transcript) DollarsPaid() float64 { return t.bill.spend.Dollars - t.bill.inherited.Dollars }
