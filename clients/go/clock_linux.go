package leasehold

import (
	"context"
	"os"
	"syscall"
	"time"
	"unsafe"
)

const (
	clockBoottime   = 7
	timerfdAbsolute = 1
)

func bootNow() bootTime {
	var now syscall.Timespec
	_, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&now)), 0)
	if errno != 0 {
		panic("leasehold: reading CLOCK_BOOTTIME: " + errno.Error())
	}
	return bootTime(now.Nano())
}

// sleepUntil returns at t, even if t passes during a suspend, or when ctx ends. It may also return
// early.
func sleepUntil(ctx context.Context, t bootTime) {
	if ringAt(ctx, t) != nil {
		sleep(ctx, min(t.left(), 50*time.Millisecond)) // out of descriptors: poll instead
	}
}

func ringAt(ctx context.Context, t bootTime) error {
	fd, _, errno := syscall.Syscall(syscall.SYS_TIMERFD_CREATE, clockBoottime, syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errno != 0 {
		return errno
	}
	timer := os.NewFile(fd, "timerfd")
	defer timer.Close()
	setting := struct{ interval, value syscall.Timespec }{value: syscall.NsecToTimespec(int64(t))}
	_, _, errno = syscall.Syscall6(syscall.SYS_TIMERFD_SETTIME, fd, timerfdAbsolute, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	defer context.AfterFunc(ctx, func() { timer.Close() })()
	_, err := timer.Read(make([]byte, 8))
	return err
}
