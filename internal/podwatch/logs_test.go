package podwatch

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/check"
)

const stamped = "2026-01-01T00:00:00.000000001Z "

func TestGapsInAStream(t *testing.T) {
	dir := t.TempDir()
	long := stamped + strings.Repeat("x", 200<<10) + "\n" + stamped + "no newline"
	s, err := spoolLog(dir, strings.NewReader(long), func(int64, []byte) {})
	require.NoError(t, err)
	defer s.close()
	require.EqualValues(t, len(long), s.size)
	names, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, names, "a raw log must have no name")

	for want, stream := range map[string]io.Reader{
		"unable to retrieve": strings.NewReader(stamped + "a\nunable to retrieve container logs"),
		"unexpected EOF":     io.MultiReader(strings.NewReader(stamped+"a\n"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		partial, err := spoolLog(dir, stream, func(int64, []byte) {})
		require.ErrorContains(t, err, want)
		require.Positive(t, partial.size, "what came before the gap is still searched")
		partial.close()
	}
}

func TestARotatedLogDoesNotReplaceItsStart(t *testing.T) {
	first := &spool{size: 10, start: []byte("a")}
	require.True(t, (&spool{size: 20, start: []byte("a")}).extends(first))
	require.False(t, (&spool{size: 20, start: []byte("b")}).extends(first))
	require.False(t, (&spool{size: 5, start: []byte("a")}).extends(first))
}

func TestContainersThatWereNeverSeen(t *testing.T) {
	w := &Watcher{runs: []*run{{Container: check.Container{PodUID: "u", Name: "a"}}}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "a"}}}}
	pod.UID, pod.Status.ContainerStatuses = "u", []corev1.ContainerStatus{{Name: "a"}}
	require.Empty(t, w.missed(pod, true))

	pod.Status.ContainerStatuses[0].RestartCount = 1
	require.Len(t, w.missed(pod, false), 1)

	pod.UID, pod.Status.ContainerStatuses = "removed by force", nil
	require.Empty(t, w.missed(pod, false))
	require.Len(t, w.missed(pod, true), 1)
}

func TestALogThatIsReadAgainIsHeardOnce(t *testing.T) {
	var told string
	end := tail{tell: func(text []byte) { told += string(text) }}
	for _, log := range []string{stamped + "a\n" + stamped + "b", stamped + "a\n" + stamped + "bc\n"} {
		s, err := spoolLog(t.TempDir(), strings.NewReader(log), end.hear)
		require.NoError(t, err)
		s.close()
	}
	require.Equal(t, stamped+"a\n"+stamped+"bc\n", told)
	require.Equal(t, stamped+"bc\n", end.last(len(stamped)+5))
}
