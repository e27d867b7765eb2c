package darwin

import (
	"maps"
	"slices"
	"testing"
)

func TestLineage(t *testing.T) {
	// Process 5 is the supervisor, and 10 its program.
	for name, c := range map[string]struct {
		tables [][]process
		want   []int
	}{
		"children, in any order":       {[][]process{{{12, 11, 10, 0}, {11, 10, 10, 0}, {10, 5, 10, 0}, {6, 5, 6, 0}}}, []int{10, 11, 12}},
		"an orphan in the first group": {[][]process{{{11, 1, 10, 0}}}, []int{11}},
		"an orphan in a command's group": {
			[][]process{{{10, 5, 10, 0}, {20, 10, 20, 0}}, {{21, 1, 20, 0}}, {{22, 1, 20, 0}}}, []int{22},
		},
		"a member that leaves parent and group": {[][]process{{{11, 10, 10, 3}}, {{11, 1, 11, 3}, {12, 1, 11, 4}}}, []int{11, 12}},
		"one that left before it was seen":      {[][]process{{{10, 5, 10, 0}, {11, 1, 11, 0}}}, []int{10}},
		"a member in the supervisor's group":    {[][]process{{{10, 5, 10, 0}, {11, 10, 5, 0}, {5, 1, 5, 0}}, {{11, 1, 5, 0}, {5, 1, 5, 0}}}, []int{11}},
		"a member's pid, reused":                {[][]process{{{11, 10, 10, 3}}, {{11, 1, 7, 9}, {12, 11, 7, 9}}}, nil},
		"a leader's pid, reused":                {[][]process{{{10, 1, 10, 9}, {11, 10, 10, 9}}}, nil},
		"a dead leader's pid, reused":           {[][]process{{{11, 1, 10, 3}}, {{10, 1, 10, 9}, {12, 1, 10, 9}}}, nil},
		"a group that had ended":                {[][]process{{}, {{11, 1, 10, 9}}}, nil},
	} {
		l := lineage{map[int]int64{10: 0}, map[int]bool{10: true}}
		for _, table := range c.tables {
			l = l.next(table)
		}
		if got := slices.Sorted(maps.Keys(l.Members)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func FuzzLineage(f *testing.F) {
	f.Add([]byte{0, 0, 0, 1, 0, 1, 1, 3, 2, 3, 9, 4, 3, 5})
	f.Fuzz(func(t *testing.T, data []byte) {
		var table []process
		for pid := 0; 2*pid+1 < len(data) && pid < 16; pid++ {
			table = append(table, process{pid: pid, parent: int(data[2*pid] % 16), group: int(data[2*pid+1] % 16)})
		}
		first := lineage{map[int]int64{1: 0}, map[int]bool{1: true}}
		l := first.next(table)
		for _, p := range table {
			_, child := l.Members[p.parent]
			if l.knows(p) != (p.pid == 1 || child || l.Groups[p.group]) {
				t.Errorf("%v is misplaced in %v", p, l)
			}
		}
		slices.Reverse(table)
		if other := first.next(table); !maps.Equal(l.Members, other.Members) || !maps.Equal(l.Members, l.next(table).Members) {
			t.Errorf("the order of the table, or a second look, changes %v", l)
		}
	})
}
