package node

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// recoverFault lifts a fault of which only the id and the target are known. Its guard has the rest of
// the request. The report says whether anything held before.
func recoverFault(ctx context.Context, r Request) (Report, error) {
	entries, _ := os.ReadDir("/proc") // What could be read is searched.
	for _, entry := range entries {
		cmdline, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		text, isGuard := strings.CutPrefix(string(cmdline), "assay-agent\x00node\x00"+guardAction+"\x00")
		if !isGuard {
			continue
		}
		if guarded, err := parseRequest(guardAction, strings.TrimSuffix(text, "\x00")); err == nil && guarded.ID == r.ID && guarded.PodUID == r.PodUID {
			r = guarded
		}
	}
	before, err := inspect(r)
	if err != nil {
		return Report{}, err
	}
	after, err := lift(ctx, r)
	if err == nil && after.Holds {
		err = fmt.Errorf("it still holds: %s", after.Detail)
	}
	return Report{Holds: before.Holds, Detail: after.Detail}, err
}
