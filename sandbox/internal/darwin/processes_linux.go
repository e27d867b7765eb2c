package darwin

import (
	"os"
	"strconv"
	"strings"
)

// processes lists the living. On Linux only tests come here.
func processes() (table []process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		pid, _ := strconv.Atoi(e.Name())
		if pid == 0 {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
		if f := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(f) > 19 && f[0] != "Z" {
			parent, _ := strconv.Atoi(f[1])
			group, _ := strconv.Atoi(f[2])
			started, _ := strconv.ParseInt(f[19], 10, 64)
			table = append(table, process{pid, parent, group, started})
		}
	}
	return table, err
}
