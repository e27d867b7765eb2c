//go:build cgo

package desktop

import (
	"errors"
	"runtime"
	"structs"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/ebitengine/purego/objc"
)

// null is Objective-C's nil.
const null objc.ID = 0

func class(name string) objc.ID { return objc.ID(objc.GetClass(name)) }

func send(to objc.ID, selector string, args ...any) objc.ID {
	return to.Send(objc.RegisterName(selector), args...)
}

func sendOnMain(to objc.ID, selector string) {
	send(to, "performSelectorOnMainThread:withObject:waitUntilDone:", objc.RegisterName(selector), null, true)
}

func nsString(s string) objc.ID { return send(class("NSString"), "stringWithUTF8String:", s) }

func goString(s objc.ID) string { return objc.Send[string](s, objc.RegisterName("UTF8String")) }

// nsArray does without arrayWithObjects:, since arm64 passes variadic arguments in a way of their own.
func nsArray(objects ...objc.ID) objc.ID {
	array := send(class("NSMutableArray"), "array")
	for _, object := range objects {
		send(array, "addObject:", object)
	}
	return array
}

func goError(err objc.ID) error {
	if err == null {
		return errors.New("macOS gave no reason")
	}
	return errors.New(goString(send(err, "localizedDescription")))
}

// pooled runs f with an autorelease pool, which belongs to one thread.
func pooled(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pool := send(class("NSAutoreleasePool"), "new")
	defer send(pool, "drain")
	f()
}

func loadFramework(name string) error {
	_, err := purego.Dlopen("/System/Library/Frameworks/"+name+".framework/"+name, purego.RTLD_GLOBAL|purego.RTLD_LAZY)
	return err
}

// newObject makes a class with those methods, and its one instance, which is never released.
func newObject(name string, protocol *objc.Protocol, methods ...objc.MethodDef) (objc.ID, error) {
	var protocols []*objc.Protocol
	if protocol != nil { // The runtime knows only the protocols that some loaded code names.
		protocols = append(protocols, protocol)
	}
	made, err := objc.RegisterClass(name, objc.GetClass("NSObject"), protocols, nil, methods)
	if err != nil {
		return null, err
	}
	return send(objc.ID(made), "new"), nil
}

// blockHead is how every block begins, by Clang's block ABI.
type blockHead struct {
	_      structs.HostLayout
	_      uintptr // isa
	_, _   int32   // flags, reserved
	invoke uintptr
}

// complete calls a completion handler of the system's. Block.Invoke knows only blocks made in Go.
func complete(handler objc.Block, args ...uintptr) {
	head := *(**blockHead)(unsafe.Pointer(&handler))
	purego.SyscallN(head.invoke, append([]uintptr{uintptr(handler)}, args...)...)
}
