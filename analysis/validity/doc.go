// Package validity holds only tests: seeded simulations that drive the product's own
// verdicts, and count how often they are wrong. docs/statistics.md has the worst rates.
package validity
