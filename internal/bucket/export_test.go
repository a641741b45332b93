package bucket

import "time"

// Hurry shortens the waits for a server in trouble.
func (b *Bucket) Hurry(patience, stall time.Duration) { b.patience, b.meter.stall = patience, stall }
