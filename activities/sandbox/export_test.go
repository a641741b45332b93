package sandbox

// NativeOrSkip lends nativeBackend to the tests outside the package.
var NativeOrSkip = nativeBackend

// KillSupervisor ends a sandbox behind its back.
func KillSupervisor(box Sandbox) error { return box.(*session).conn.process.Process.Kill() }
