// Package seeded runs property tests on the same cases each time.
package seeded

import (
	"errors"
	"flag"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// Few is Check for a property whose cases are slow. It tries a third of them unless
// ND7_TEST_LONG is set. The count is a flag, so the test must not be parallel.
func Few(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if os.Getenv("ND7_TEST_LONG") == "" {
		checks := flag.Lookup("rapid.checks").Value
		all := checks.String()
		n, err := strconv.Atoi(all)
		if err = errors.Join(err, checks.Set(strconv.Itoa(n/3+1))); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = checks.Set(all) }() // It was valid before.
	}
	Check(t, property)
}
