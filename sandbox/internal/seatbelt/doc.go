// Package seatbelt renders a policy as macOS sandbox profiles, and reads the
// kernel's reports of what they denied. It is pure, and builds everywhere.
//
// The profiles deny by default and give the answers of policy.Decide, but for
// the differences below. Paths enter as parameters, in each Unicode form.
//
// # Different on purpose
//
//   - The agent's mixed file and its temporary copies are writable in the
//     agent's profile, where the supervisor watches it, and not by commands.
//   - A repository's config files are never writable, whatever is granted.
//   - Private folders are writable in the agent's profile. A command may write
//     only regular files named like Claude Code's shell snapshots, directly in
//     shell-snapshots.
//   - With Keychain, the agent's profile opens ~/Library/Keychains and the
//     Security framework's cache. That cannot be limited to one item.
//   - A hidden folder above something that is granted answers stat, for realpath.
//     Spec.Followed answer readlink.
//   - Where only links are shut, one that is there may have its mode and times changed.
//   - /dev/fd and the session's own terminals are writable.
//   - Loopback ports and sockets in SocketDirs are open unless they are known
//     to be held from outside.
//
// # Stricter than Decide
//
// Seatbelt checks a rename as a removal and a making, and does not look into a
// folder. So mkdir cannot be told from moving a full folder in, and these can be
// neither made nor removed:
//
//   - A folder that holds protected names, such as .claude, .vscode or .git, and
//     in a git directory hooks, modules, worktrees and the folders directly in
//     those two. A grant of that very folder opens it.
//   - Whatever lies above a guarded, refused or sealed path, above one of
//     Policy.Links, or at or above a known git directory, a refused socket or
//     one that is held from outside.
//   - The missing folders above a granted path.
//
// Also:
//
//   - No link at or above a path that a rule names can be removed, even with a
//     grant of it or in a scratch folder.
//   - A hard link needs its file to be writable. Folders are cloned only from
//     scratch folders. A socket can be removed only in SocketDirs.
//   - A dependency folder exempts nothing if it lies in a protected name or in
//     .git, even when that lies in another dependency folder. It does not exempt
//     what a known repository runs, nor a known git directory of another name.
//   - The session's own repository cannot be removed while a rule shuts
//     something in it, nor under a grant of a protected name, nor if one git
//     directory lies in another.
//   - A grant of a hooks folder does not open a folder called hooks in it.
//   - Only Spec.Files have temporary copies, and not those with .tmp in their
//     name or with a guard on a copy.
//   - APFS takes ſ for s, ﬁ for fi and the like. So any other character in such
//     a place in a protected name counts as that letter, and nothing can be made
//     whose name begins like a guarded one and may go on with such a twin.
//   - Other terminals, and paths by way of /System/Volumes/Data, are shut. So
//     are ports 53 and 5353 unless granted, and IPv4-mapped loopback.
//
// # Left open
//
//   - A folder of any other name can be filled where names are exempt, in TMPDIR
//     or node_modules, and moved into the project with protected names in it,
//     or into a git directory with links in it.
//     Only known repositories are held in place against being moved out first.
//   - A command can write the shell snapshot of a run outside the sandbox, and
//     the agent all of Private. A guard in the policy shuts a file there.
//   - A guarded name with two accents, spelt with one of them composed and the
//     other not, matches none of the parameters.
//   - Whether a hidden file exists can be found out.
//
// # Signals
//
// A command may signal only the processes of that one command. The agent may
// signal those in its own profile and its children, which is what nd7-exec
// becomes. It may not reach what such a command started in turn: the only wider
// target is the process group, which holds the supervisor.
package seatbelt
