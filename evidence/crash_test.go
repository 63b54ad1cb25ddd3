package evidence

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const crashLog = 1 << 20

// writeRunsUntilKilled announces each step before taking it. It ends by itself if nobody kills it.
func writeRunsUntilKilled(t *testing.T, out string) {
	for range 50 {
		fmt.Println("begin")
		w := begin(t, out, "a")
		fmt.Println("log")
		require.NoError(t, w.WriteFile("a/log", make([]byte, crashLog)))
		fmt.Println("scenario")
		require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
		fmt.Println("seal")
		_, err := w.Seal(testRun(), func(Run, []Scenario, fs.FS) (map[string][]byte, error) {
			fmt.Println("reports")
			return nil, nil
		})
		require.NoError(t, err)
	}
}

func TestKilledWritersLeaveNothingThatLooksWhole(t *testing.T) {
	const variable = "ASSAY_TEST_CRASH_OUT"
	if out := os.Getenv(variable); out != "" {
		writeRunsUntilKilled(t, out)
		return
	}
	out := t.TempDir()
	for steps := 1; steps <= 10; steps++ {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+out)
		stdout, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		lines := bufio.NewScanner(stdout)
		for range steps {
			assert.True(t, lines.Scan() && !strings.Contains(lines.Text(), "FAIL"), lines.Text())
		}
		_ = child.Process.Kill()
		_ = child.Wait()
	}
	seal(t, begin(t, out))

	c := readChain(t, out)
	require.Greater(t, len(c.order), 10)
	for _, id := range c.order {
		if info, err := os.Stat(filepath.Join(out, id, "a/log")); err == nil {
			assert.EqualValues(t, crashLog, info.Size())
		}
		v, err := Verify(filepath.Join(out, id))
		require.NoError(t, err)
		if !v.Intact() {
			assert.Contains(t, v.Damage[0].Problem, "never finished")
			assert.NotContains(t, c.ends, id)
		}
	}
}
