//go:build cgo

package desktop

import (
	"github.com/progrium/darwinkit/macos/appkit"
	"github.com/progrium/darwinkit/macos/foundation"
	"github.com/progrium/darwinkit/objc"
)

// This file keeps to darwinkit's typed calls: its delegates and blocks are not
// safe with this version of Go. Even these need the compiler flag in docs/development.md.

// onMain runs f on the main thread, one at a time. It goes by the run loop, since
// a dialog inside a block of the main queue would hold up notifications' buttons.
func (d *cocoa) onMain(f func()) {
	d.modal.Lock()
	defer d.modal.Unlock()
	d.tasks <- func() { pooled(f) }
	pooled(func() { sendOnMain(d.runner, "runTask:") })
}

// addEditMenu makes the keys for copy and paste work, which go by way of a main menu that is never shown.
func addEditMenu() {
	edit := appkit.NewMenuWithTitle("Edit")
	for key, action := range map[string]string{"x": "cut:", "c": "copy:", "v": "paste:", "a": "selectAll:"} {
		edit.AddItemWithTitleActionKeyEquivalent(action, objc.Sel(action), key)
	}
	holder, bar := appkit.NewMenuItem(), appkit.NewMenu()
	holder.SetSubmenu(edit)
	bar.AddItem(holder)
	appkit.Application_SharedApplication().SetMainMenu(bar)
}

func newAlert(title, text string, buttons ...string) appkit.Alert {
	alert := appkit.NewAlert()
	alert.SetMessageText(title)
	alert.SetInformativeText(text)
	for _, button := range buttons {
		alert.AddButtonWithTitle(button)
	}
	return alert
}

// runModal brings the app forward, which one with no Dock icon is not otherwise.
func runModal(dialog interface{ RunModal() appkit.ModalResponse }, yes appkit.ModalResponse) error {
	appkit.Application_SharedApplication().ActivateIgnoringOtherApps(true)
	if dialog.RunModal() != yes {
		return ErrCancelled
	}
	return nil
}

func (d *cocoa) Tell(title, text string) (err error) {
	d.onMain(func() { err = runModal(newAlert(title, text, "OK"), appkit.AlertFirstButtonReturn) })
	return err
}

func (d *cocoa) Confirm(title, text, yes string) (err error) {
	d.onMain(func() { err = runModal(newAlert(title, text, yes, "Not Now"), appkit.AlertFirstButtonReturn) })
	return err
}

func (d *cocoa) AskText(title, prompt string) (text string, err error) {
	d.onMain(func() {
		alert := newAlert(title, prompt, "Allow", "Cancel")
		field := appkit.NewTextFieldWithFrame(foundation.Rect{Size: foundation.Size{Width: 260, Height: 24}})
		alert.SetAccessoryView(field)
		alert.Window().SetInitialFirstResponder(field)
		if err = runModal(alert, appkit.AlertFirstButtonReturn); err == nil {
			text = field.StringValue()
		}
	})
	return text, err
}

func (d *cocoa) Choose(title, prompt string, options []string) (picked int, err error) {
	d.onMain(func() {
		alert := newAlert(title, prompt, "Allow", "Cancel")
		list := appkit.NewPopUpButtonWithFramePullsDown(foundation.Rect{Size: foundation.Size{Width: 320, Height: 26}}, false)
		for _, option := range options {
			list.AddItemWithTitle(option)
		}
		alert.SetAccessoryView(list)
		if err = runModal(alert, appkit.AlertFirstButtonReturn); err == nil {
			picked = list.IndexOfSelectedItem()
		}
	})
	return picked, err
}

func (d *cocoa) PickFolder(title string) (path string, err error) {
	d.onMain(func() {
		panel := appkit.OpenPanel_OpenPanel()
		panel.SetMessage(title)
		panel.SetPrompt("Allow")
		panel.SetCanChooseDirectories(true)
		panel.SetCanChooseFiles(false)
		panel.SetCanCreateDirectories(true)
		if err = runModal(panel, appkit.ModalResponseOK); err == nil {
			path = panel.URL().Path()
		}
	})
	return path, err
}
