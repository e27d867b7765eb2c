//go:build linux

package linux

import (
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nd7/helper/api"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/internal/gitguard"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

// A broker answers the calls that the filter traps.
type broker struct {
	listener listener
	traps    map[uint32]trap
	rules    *rules.Set
	git      gitguard.Guard
	drafts   drafts
	observer backend.Observer
	view     *view
	network  *network
	threads  threads
	host     int // the host's root folder, where writes are made
	tempDir  string

	// order is held across a write and its decision: see order.go.
	order sync.RWMutex
	spans int        // orderFile
	moves *movesLock // taken with order alone
	// nested is set once a process may see other mounts than the session's.
	nested atomic.Bool
	// short is set if the last connect failed for want of a descriptor.
	short atomic.Bool
	// busy counts the workers, and the calls that they have left to finish by themselves.
	busy sync.WaitGroup
}

// A call is one trapped system call, on the thread of the worker that serves it.
type call struct {
	notification
	*broker
	op     string
	umask  int // the worker thread's present one
	hold   hold
	procs  procEntries
	buffer [unix.PathMax]byte
}

func newBroker(s *Sandbox, spec backend.Spec, n *network) (*broker, error) {
	host, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	spans, spansErr := openOrder(s.view.tempRoot)
	return &broker{
		traps: traps(), rules: spec.Rules, git: gitguard.Guard{Rules: spec.Rules}, observer: spec.Observer, view: s.view, network: n,
		threads: threads{initPID: s.pid, own: spec.Processes}, host: host, spans: spans,
		moves: openMovesLock(spec.MovesLock), tempDir: spec.SessionDir + "/tmp",
	}, errors.Join(err, spansErr)
}

// release waits for the workers, which end with the session's last process.
func (b *broker) release() {
	b.busy.Wait()
	if b.listener != 0 {
		unix.Close(int(b.listener))
	}
	closeAll([]int{b.host, b.spans})
	b.moves.close()
	b.network.servers.release()
}

func (c *call) int(n int) int     { return int(int32(c.args[n])) }
func (c *call) mode(n int) uint32 { return uint32(uint16(c.args[n])) }

func write(p string, object policy.Object, change policy.Change) policy.Query {
	return policy.Query{Kind: policy.Write, Target: p, Object: object, Change: change}
}

func objectOf(mode uint32) policy.Object {
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return policy.Dir
	case unix.S_IFLNK:
		return policy.Link
	}
	return policy.File
}

// A refusal is a query that the rules deny.
type refusal struct {
	query    policy.Query
	decision policy.Decision
}

// check returns the first of the queries that is denied, or nil.
func (c *call) check(queries ...policy.Query) *refusal {
	for _, q := range queries {
		if d := c.rules.Decide(q); !d.Allowed && !c.git.Waives(q, d, c.byGit) {
			return &refusal{q, d}
		}
		if q.Object == policy.Link && q.Change == policy.Create && c.git.Diverts(q.Target) {
			return shut(q, "a link here would move a submodule's work tree")
		}
	}
	return nil
}

func (c *call) denial(r *refusal) backend.Denial {
	d := backend.Denial{Query: r.query, Decision: r.decision, Op: c.op, Source: api.SourceBroker, Via: c.threads.via(int(c.tid))}
	if r.decision.Class == policy.Protected {
		d.Program = c.program()
	}
	return d
}

// refuse reports the denial and fails the call.
func (c *call) refuse(r *refusal) verdict {
	c.observer.Denied(c.denial(r))
	return result(unix.EACCES)
}

// decline reports a denial that programs take in their stride, and fails the call as they expect.
func (c *call) decline(r *refusal, errno unix.Errno) verdict {
	d := c.denial(r)
	d.Probe = true
	c.observer.Denied(d)
	return result(errno)
}

// takeUmask gives the worker the caller's umask, so that the kernel applies it,
// or a default ACL in its place, just as it would have.
func (c *call) takeUmask() {
	if umask := c.threads.umask(int(c.tid)); umask != c.umask {
		unix.Umask(umask)
		c.umask = umask
	}
}

func (c *call) noteUmask() verdict {
	c.threads.umaskChanging()
	return proceed
}

func (c *call) noteNesting() verdict {
	c.nested.Store(true)
	return proceed
}
