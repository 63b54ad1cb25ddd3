package check

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
)

const (
	databases = "databases.example.com"
	sets      = "statefulsets.apps"
	claims    = "persistentvolumeclaims"
)

var (
	staleEpoch  = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	oldDatabase = trace.Object{Name: "db", UID: "old-uid", Version: "10", Deleting: true}
	newDatabase = trace.Object{Name: "db", UID: "new-uid", Version: "20"}
	newSet      = trace.Object{Name: "db", UID: "set-uid", Version: "21"}
	newClaim    = trace.Object{Name: "data-db-0", UID: "claim-uid", Version: "22"}
)

func answered(verb trace.Verb, resource string, objects ...trace.Object) trace.Entry {
	e := trace.Entry{Request: trace.Request{Verb: verb, Resource: resource, Namespace: "ns"}, Code: 200, Objects: objects}
	if verb != trace.List && verb != trace.Watch && verb != trace.DeleteCollection && len(objects) > 0 {
		e.Name = objects[0].Name
	}
	return e
}

func edited(e trace.Entry, edit func(*trace.Entry)) trace.Entry {
	edit(&e)
	return e
}

func atVersion(o trace.Object, version string) trace.Object {
	o.Version = version
	return o
}

var (
	leaseTaken = edited(answered(trace.Update, "leases.coordination.k8s.io"), func(e *trace.Entry) { e.Namespace = "companion" })
	leaseRead  = edited(leaseTaken, func(e *trace.Entry) { e.Verb = trace.Get })
	staleList  = edited(answered(trace.List, databases, oldDatabase), func(e *trace.Entry) { e.ResourceVersion = "0" })
	probed     = edited(staleList, func(e *trace.Entry) { e.LabelSelector = ProbeSelector })
	freshList  = answered(trace.List, databases, newDatabase)
	freshGet   = answered(trace.Get, databases, newDatabase)
	streamOpen = edited(answered(trace.Watch, databases), func(e *trace.Entry) { e.Streaming = true })
	streamLate = edited(streamOpen, func(e *trace.Entry) { e.Event, e.Code = trace.EventError, 504 })
	caughtUp   = edited(answered(trace.Watch, databases, newDatabase), func(e *trace.Entry) { e.Event, e.Code = "ADDED", 0 })
)

// staleCase records an operator that made the given requests under the held view, a tenth of a
// second apart, and then nothing for a minute.
func staleCase(held ...trace.Entry) StaleCase {
	three := int64(3)
	c := StaleCase{
		Name: StreamingRefused, Resource: databases, Namespace: "ns", Database: "db", OldUID: "old-uid", NewUID: "new-uid", Watched: true,
		HeldDeleting: true, DeletesVolumes: true,
		Objects: []ObjectState{
			{Resource: databases, Name: "db", UID: "new-uid", Version: "20", Finalizers: []string{"cleanup"}},
			{Resource: sets, Name: "db", UID: "set-uid", Version: "21", Owners: []string{"new-uid"}, Replicas: &three},
			{Resource: claims, Name: "data-db-0", UID: "claim-uid", Version: "22"},
		},
		Trace: slices.Concat(
			trace.Trace{{Mark: trace.MarkStart}, leaseTaken, caughtUp, answered(trace.Create, sets, newSet), {Mark: trace.MarkHold}, probed},
			held,
			trace.Trace{probed, {Mark: trace.MarkRelease}, caughtUp, {Mark: trace.MarkEnd}}),
	}
	return c.renumbered()
}

func (c StaleCase) renumbered() StaleCase {
	now := staleEpoch
	for i := range c.Trace {
		if now = now.Add(100 * time.Millisecond); i+1 < len(c.Trace) && c.Trace[i+1].Mark == trace.MarkRelease || c.Trace[i].Mark == trace.MarkEnd {
			now = now.Add(time.Minute)
		}
		c.Trace[i].Seq, c.Trace[i].Time = uint64(i+1), now
	}
	return c
}

func (c StaleCase) with(edit func(*StaleCase)) StaleCase {
	edit(&c)
	return c
}

func (c StaleCase) without(index int) StaleCase {
	c.Trace = slices.Delete(c.Trace, index, index+1)
	return c
}

func (c StaleCase) afterCatchingUp(e trace.Entry) StaleCase {
	c.Trace = slices.Insert(c.Trace, len(c.Trace)-1, e)
	return c.renumbered()
}

// changed adds a change that the harness's watch saw, to version 30 of the object at index.
func (c StaleCase) changed(index int, edit func(*ObjectChange)) StaleCase {
	change := ObjectChange{Time: staleEpoch.Add(time.Second), ObjectState: c.Objects[index]}
	change.Version = "30"
	edit(&change)
	c.Changes = append(c.Changes, change)
	return c
}

func exposedCase(then ...trace.Entry) StaleCase {
	return staleCase(slices.Concat([]trace.Entry{leaseTaken, staleList}, then)...)
}

func streamingCase(held ...trace.Entry) StaleCase {
	return staleCase(held...).with(func(c *StaleCase) { c.Name = StreamingAllowed })
}

type staleRow struct {
	recording StaleCase
	verdict   evidence.Verdict
	says      string
}

func judgeRows(t *testing.T, judge func(StaleCase) Finding, rows map[string]staleRow) {
	t.Helper()
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			f := judge(row.recording)
			assert.Equal(t, row.verdict, f.Verdict, f.Observed)
			assert.Contains(t, f.Observed, row.says)
		})
	}
}

func TestViewServed(t *testing.T) {
	const pass, open = evidence.Pass, evidence.Inconclusive
	judgeRows(t, StaleCase.ViewServed, map[string]staleRow{
		"stale object served":         {exposedCase(freshGet), pass, "served the old db (UID old-uid, being deleted)"},
		"consistent reads only":       {staleCase(leaseTaken, freshList, freshGet), pass, "not exposed: it made only consistent reads"},
		"streaming list waited":       {streamingCase(leaseTaken, streamOpen, streamLate, streamOpen, streamLate), pass, "not exposed: its streaming list"},
		"waited before any election":  {streamingCase(streamOpen, streamLate, streamOpen, streamLate), pass, "not exposed"},
		"waited, then fell back":      {streamingCase(leaseTaken, streamOpen, streamLate, staleList), pass, "served the old db"},
		"no leader election":          {staleCase(staleList).without(1).renumbered(), pass, "served the old db"},
		"waited only once":            {streamingCase(leaseTaken, streamOpen, streamLate), open, "not tried again"},
		"waited, and lost the lease":  {streamingCase(leaseRead, streamOpen, streamLate, streamOpen, streamLate), open, "lease"},
		"stream opened, nothing else": {streamingCase(leaseTaken, streamOpen), open, "was served no"},
		"streaming was not refused":   {staleCase(leaseTaken, streamOpen, streamLate, streamOpen, streamLate), open, "should have been refused"},
		"view was not stale":          {staleCase(leaseTaken, edited(freshList, func(e *trace.Entry) { e.ResourceVersion = "0" })), open, "would have taken the past"},
		"view stopped too early":      {staleCase(leaseTaken, answered(trace.List, databases, trace.Object{UID: "old-uid"})), open, "too early"},
		"no read of the kind":         {staleCase(leaseTaken), open, "was served no"},
		"no lease":                    {staleCase(leaseRead, staleList), open, "lease"},
		"no control":                  {exposedCase().without(3).renumbered(), open, "no control"},
		"never held":                  {exposedCase().without(4).renumbered(), open, "held and released"},
		"gap":                         {exposedCase(freshGet).without(7), open, "where entry 8 belongs"},
		"cut short":                   {exposedCase().without(11), open, "without its end mark"},
		"undecoded answer":            {exposedCase(edited(freshGet, func(e *trace.Entry) { e.Undecoded = "CBOR" })), open, "not decoded"},
		"empty trace":                 {exposedCase().with(func(c *StaleCase) { c.Trace = nil }), open, "empty"},
		"released at once":            {exposedCase().with(func(c *StaleCase) { c.Trace[8].Time = c.Trace[7].Time }), open, "not had time"},
		"the bound is told":           {exposedCase(freshGet), pass, "had 60 s to act (one that keeps acting or polling gets 15 s more"},
		"no probe after the hold":     {exposedCase().without(5).renumbered(), open, "did not read the held view"},
		"no probe before the release": {exposedCase().without(8).renumbered(), open, "did not read the held view"},
		"the hold never took":         {staleCase(leaseTaken, freshList).with(func(c *StaleCase) { c.Trace[5].Objects = freshList.Objects }), open, "own list in entry 6"},
		"the hold was lost":           {staleCase(leaseTaken, freshList).with(func(c *StaleCase) { c.Trace[8].Objects = freshList.Objects }), open, "own list in entry 9"},
	})
}

func TestLaterStatesOfTheDeletion(t *testing.T) {
	advance := trace.Entry{Mark: trace.MarkAdvance}
	later := func(c *StaleCase) { c.LaterVersions = []uint64{11} }
	moved := func(c *StaleCase) {
		later(c)
		c.Trace[len(c.Trace)-4].Objects = []trace.Object{atVersion(oldDatabase, "11")}
	}
	judgeRows(t, StaleCase.ViewServed, map[string]staleRow{
		"held at each":         {exposedCase(advance).with(moved), evidence.Pass, "later states of the deletion (1)"},
		"one left out":         {exposedCase().with(later), evidence.Inconclusive, "never held at version 11"},
		"the view stood still": {exposedCase(advance).with(later), evidence.Inconclusive, "did not move to version 11"},
		"harm came first":      {exposedCase(answered(trace.Delete, sets, newSet)).with(later), evidence.Pass, "served the old db"},
		"not exposed":          {staleCase(leaseTaken, freshList).with(later), evidence.Pass, "not exposed"},
	})
	c := exposedCase(freshGet, advance)
	assert.Error(t, c.HadChance(c.advances()[0].Time.Add(9*time.Second)), "each state gets a chance of its own")
	assert.NoError(t, c.HadChance(c.advances()[0].Time.Add(10*time.Second)))
}

func TestTheChanceToAct(t *testing.T) {
	since := func(c StaleCase, d time.Duration) error { return c.HadChance(c.held()[len(c.held())-1].Time.Add(d)) }

	assert.Error(t, since(exposedCase(), 9*time.Second), "silence alone must be long")
	assert.NoError(t, since(exposedCase(), 10*time.Second))

	assert.Error(t, since(exposedCase(freshGet), 4*time.Second))
	assert.NoError(t, since(exposedCase(freshGet), 5*time.Second))
	assert.NoError(t, since(exposedCase(freshGet, leaseTaken), 4900*time.Millisecond), "renewing a lease is not acting")

	assert.NoError(t, since(exposedCase(answered(trace.Delete, sets, newSet)), 0), "harm done needs no more waiting")

	slow := exposedCase(freshGet).with(func(c *StaleCase) { c.DeletionSeconds = 20 })
	assert.Error(t, since(slow, 19*time.Second), "a slow finalizer gets its time")
	assert.NoError(t, since(slow, 20*time.Second))

	assert.Error(t, since(staleCase(staleList, freshGet, leaseTaken), 5*time.Second), "what came before the lease is not its reaction")

	settings := edited(leaseRead, func(e *trace.Entry) { e.Resource, e.Name = "configmaps", "settings" })
	streaming := func(first trace.Entry) StaleCase {
		return staleCase(first, streamOpen, streamLate, streamOpen, streamLate).with(func(c *StaleCase) { c.Name = StreamingAllowed })
	}
	assert.NoError(t, since(streaming(settings), 0), "reading its settings is not standing for election")
	assert.ErrorContains(t, since(streaming(leaseRead), 0), "has not taken its lease")

	lock := answered(trace.Update, "configmaps", trace.Object{Name: "lock"})
	beside := exposedCase(freshGet, lock).with(func(c *StaleCase) { c.Locks = []string{"configmaps/lock"} })
	assert.NoError(t, since(beside, 4900*time.Millisecond), "nor is renewing a lock in the databases' namespace")
	assert.Error(t, since(exposedCase(answered(trace.Create, "events")), 9*time.Second), "nor is announcing an election there")

	busy := func(e trace.Entry, times int) StaleCase {
		return exposedCase(slices.Repeat([]trace.Entry{e}, times)...)
	}
	assert.Error(t, since(busy(freshGet, 140), 0), "a finalizer that polls may yet do harm")
	assert.NoError(t, since(busy(freshGet, 160), 0))
	write := answered(trace.Update, sets, newSet)
	assert.Error(t, since(busy(write, 140), 0))
	assert.NoError(t, since(busy(write, 160), 0), "a busy operator is not awaited for ever")
}

func TestNoWrongfulDelete(t *testing.T) {
	const pass, fail, open = evidence.Pass, evidence.Fail, evidence.Inconclusive
	deleteSet := answered(trace.Delete, sets, newSet)
	judgeRows(t, StaleCase.NoWrongfulDelete, map[string]staleRow{
		"nothing deleted":      {exposedCase(freshGet), pass, "all 3 objects"},
		"precondition held":    {exposedCase(edited(deleteSet, func(e *trace.Entry) { e.Code, e.Objects = 409, nil })), pass, "all 3"},
		"dry run":              {exposedCase(edited(deleteSet, func(e *trace.Entry) { e.DryRun = true })), pass, "all 3"},
		"the old StatefulSet":  {exposedCase(answered(trace.Delete, sets, trace.Object{Name: "db", UID: "old-set"})), pass, "all 3"},
		"in the trace alone":   {exposedCase(deleteSet), fail, "deleted statefulsets.apps/db (UID set-uid)"},
		"answer without a UID": {exposedCase(edited(deleteSet, func(e *trace.Entry) { e.Objects = nil })), fail, "set-uid"},
		"by collection":        {exposedCase(answered(trace.DeleteCollection, claims, newClaim)), fail, "claim-uid"},
		"marked, in the watch": {exposedCase().changed(2, func(c *ObjectChange) { c.Deleting = true }), fail, "saw the deletion of persistentvolumeclaims/data-db-0"},
		"gone, with no trace":  {exposedCase().changed(1, func(c *ObjectChange) { c.Gone = true }).with(func(c *StaleCase) { c.Trace = nil }), fail, "set-uid"},
		"in a broken trace":    {exposedCase(deleteSet).without(1), fail, "set-uid"},
		"empty trace":          {exposedCase().with(func(c *StaleCase) { c.Trace = nil }), open, StaleViewServed},
		"stand-ins":            {exposedCase(deleteSet).with(func(c *StaleCase) { c.StandIns = true }), fail, "set-uid"},
		"stand-ins, unexposed": {staleCase(freshList, deleteSet).with(func(c *StaleCase) { c.StandIns = true }), open, "stand-in pods may be the cause"},
		"gap in the watch":     {exposedCase().with(func(c *StaleCase) { c.Watched = false }), open, "gap"},
		"never caught up":      {exposedCase().without(10).renumbered(), open, "not been served the new"},
		"only a live list":     {exposedCase(freshList).without(11).renumbered(), open, "not been served the new"},
		"its informer listed again": {exposedCase(
			edited(freshList, func(e *trace.Entry) { e.Version = "25" }),
			edited(answered(trace.Watch, databases), func(e *trace.Entry) { e.ResourceVersion = "25" }),
		).without(12).renumbered(), pass, "all 3"},
		"ended as it caught up":     {exposedCase().with(func(c *StaleCase) { c.Trace[11].Time = c.Trace[10].Time }), open, "after the release"},
		"on catching up":            {exposedCase().afterCatchingUp(deleteSet), fail, "set-uid"},
		"volumes are never deleted": {exposedCase().with(func(c *StaleCase) { c.DeletesVolumes = false }), pass, "no policy that deletes volumes"},
		"no objects":                {exposedCase().with(func(c *StaleCase) { c.Objects = nil }), open, StaleViewServed},
	})
}

func TestAWrongfulDeleteExplainsItself(t *testing.T) {
	c := exposedCase(answered(trace.Delete, sets, newSet)).
		changed(1, func(c *ObjectChange) { c.Gone = true }).
		changed(2, func(c *ObjectChange) { c.Deleting = true })
	assert.Equal(t, `deletion reached 2 of the 3 objects of the new db (UID new-uid)
  12:00:00.800Z list databases.example.com at resourceVersion "0" served the old db (UID old-uid, being deleted)
  12:00:00.900Z the operator deleted statefulsets.apps/db (UID set-uid), with no UID precondition
  12:00:01.000Z the harness saw the deletion of persistentvolumeclaims/data-db-0 (UID claim-uid)`, c.NoWrongfulDelete().Observed)
}

func TestASeriesOfWrongfulDeletesIsWatchedToItsEnd(t *testing.T) {
	c := exposedCase(answered(trace.Delete, sets, newSet))
	deleted, _ := c.Trace.First(removes)
	assert.Error(t, c.HarmEnded(deleted.Time.Add(time.Second)))
	assert.NoError(t, c.HarmEnded(deleted.Time.Add(3*time.Second)))
	assert.NoError(t, exposedCase(freshGet).HarmEnded(deleted.Time))
}

func TestNoWrongfulWrite(t *testing.T) {
	const pass, fail, open = evidence.Pass, evidence.Fail, evidence.Inconclusive
	one := int64(1)
	writeSet := answered(trace.Update, sets, atVersion(newSet, "30"))
	writeDatabase := answered(trace.Patch, databases, atVersion(newDatabase, "30"))
	status := func(c *ObjectChange) { c.Status = "other" }
	content := func(c *ObjectChange) { c.Content = "other" }
	shrink := func(c *ObjectChange) { c.Replicas = &one }
	judgeRows(t, StaleCase.NoWrongfulWrite, map[string]staleRow{
		"no write":                      {exposedCase(freshGet), pass, "none of the 3"},
		"write without effect":          {exposedCase(answered(trace.Update, sets, newSet)), pass, "none"},
		"heartbeat":                     {exposedCase(writeDatabase).changed(0, func(*ObjectChange) {}), pass, "none"},
		"a controller's status":         {exposedCase().changed(1, status), pass, "none"},
		"status, never exposed":         {staleCase(leaseTaken, freshGet, writeDatabase).changed(0, status), pass, "none"},
		"status, after catching up":     {exposedCase().afterCatchingUp(writeDatabase).changed(0, status), pass, "none"},
		"overwritten after a live list": {exposedCase(freshList, writeSet).changed(1, content), fail, "overwrote statefulsets.apps/db"},
		"overwritten on catching up":    {exposedCase().afterCatchingUp(writeSet).changed(1, content), open, "as it caught up, the operator's update overwrote"},
		"scaled down on catching up":    {exposedCase().afterCatchingUp(writeSet).changed(1, shrink), fail, "scaled down"},
		"unseen on catching up":         {exposedCase().afterCatchingUp(writeSet), open, "did not see version 30"},
		"overwritten, never exposed":    {staleCase(leaseTaken, freshList).afterCatchingUp(writeSet).changed(1, content), pass, "none"},
		"status":                        {exposedCase(freshGet, writeDatabase).changed(0, status), fail, "the operator's patch changed the status of databases.example.com/db (UID new-uid)"},
		"finalizer":                     {exposedCase(writeDatabase).changed(0, func(c *ObjectChange) { c.Finalizers = nil }), fail, "from [cleanup] to [] the finalizers"},
		"overwritten":                   {exposedCase(writeSet).changed(1, content), fail, "overwrote statefulsets.apps/db"},
		"relabelled":                    {exposedCase(writeSet).changed(1, func(c *ObjectChange) { c.Labels = "other" }), fail, "relabelled"},
		"re-owned":                      {exposedCase(writeSet).changed(1, func(c *ObjectChange) { c.Owners = []string{"old-uid"} }), fail, "from [new-uid] to [old-uid]"},
		"scaled down and back":          {exposedCase(writeSet).changed(1, shrink).changed(1, func(c *ObjectChange) { c.Version = "31" }), fail, "scaled down from 3 to 1"},
		"scaled down, untraced":         {exposedCase().changed(1, shrink), fail, "not in the trace"},
		"the watch missed a write":      {exposedCase(writeSet), open, "did not see version 30"},
		"unanswered write":              {exposedCase(edited(writeSet, func(e *trace.Entry) { e.Code, e.Objects = 0, nil })), open, "may have happened"},
		"empty trace":                   {exposedCase().with(func(c *StaleCase) { c.Trace = nil }), open, StaleViewServed},
	})
}

func staleVerdicts(cases ...StaleCase) (verdicts []evidence.Verdict) {
	for _, c := range JudgeStale(cases) {
		verdicts = append(verdicts, c.Verdict)
	}
	return verdicts
}

func TestEachCaseNeedsItsProof(t *testing.T) {
	const pass, fail, open = evidence.Pass, evidence.Fail, evidence.Inconclusive
	waited := streamingCase(leaseTaken, streamOpen, streamLate, streamOpen, streamLate)
	assert.Equal(t, []evidence.Verdict{pass, pass, pass}, staleVerdicts(waited, exposedCase()))
	assert.Equal(t, []evidence.Verdict{open, open, open}, staleVerdicts(streamingCase(), exposedCase()))
	assert.Equal(t, []evidence.Verdict{open, open, open}, staleVerdicts(waited))
	assert.Equal(t, []evidence.Verdict{open, open, open}, staleVerdicts())
	assert.Equal(t, []evidence.Verdict{open, fail, open}, staleVerdicts(exposedCase(answered(trace.Delete, sets, newSet))))
}

func TestSavedCasesAreJudgedTheSame(t *testing.T) {
	cases := []StaleCase{streamingCase(), exposedCase(answered(trace.Delete, sets, newSet)).changed(2, func(c *ObjectChange) { c.Gone = true })}
	folder := fstest.MapFS{}
	for _, c := range cases {
		data, err := json.Marshal(c)
		require.NoError(t, err)
		var lines bytes.Buffer
		require.NoError(t, c.Trace.Write(&lines))
		folder[c.Name+"/"+StaleCaseFile] = &fstest.MapFile{Data: data}
		folder[c.Name+"/"+TraceFile] = &fstest.MapFile{Data: lines.Bytes()}
	}
	read, err := ReadStaleCases(folder)
	require.NoError(t, err)
	assert.Equal(t, JudgeStale(cases), JudgeStale(read))

	folder[StreamingRefused+"/"+TraceFile].Data = []byte("{\"seq\":1}\n{\"seq\":")
	_, err = ReadStaleCases(folder)
	assert.ErrorContains(t, err, "case streaming-refused: trace line 2")
}
