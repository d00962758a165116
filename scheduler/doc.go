// Package scheduler decides which task runs where, and what to redo after a
// failure. It is a state machine: each [Event] goes into [Scheduler.Apply],
// and the [Command] values that follow from it come out. It has no clock,
// goroutine or I/O, and the same events always give the same commands.
//
// Everything follows from demand. A step wants blocks. A task is pending while
// its block is missing and either the step or a pending task needs it, and only
// pending tasks run. A loss merely marks blocks as missing, so recovery is the
// first run over again: it walks back until it meets blocks that exist.
//
// The scheduler remembers the digest of a block that is gone. When the block
// comes out differently the next time, whatever was made from the old one is
// withdrawn and redone, or the step fails if that is too late.
//
// Time comes in as [Tick] events. A task that runs far longer than its stage's
// others gets a second attempt in an idle slot, and a worker that keeps failing
// tasks which others finish is rested for a while.
//
// A step is refused if it would bring a stage above 2^21 partitions, or its job
// above 2^20 stages or 2^25 tasks; if its stages name more than 2^25 blocks
// through Same and Listed inputs; or if it wants more than 2^25 blocks.
//
// It is an engine part, not offered to users: it may change in any release.
package scheduler
