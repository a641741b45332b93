package bucket

import "time"

// Hurry shortens the waits for a failing server.
func (b *Bucket) Hurry(retryFor, stall time.Duration) { b.retryFor, b.meter.stall = retryFor, stall }
