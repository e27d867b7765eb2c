package main

import (
	"os"
	"strings"
	"testing"
)

// TestScreenshots takes pictures for a person to judge.
func TestScreenshots(t *testing.T) {
	if os.Getenv("ND7_SCREENSHOTS") == "" {
		t.Skip("set ND7_SCREENSHOTS to a folder")
	}
	for name, theme := range map[string]string{"light": "Adwaita", "dark": "Adwaita:dark"} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t).screen(theme)
			s.run("xsetroot", "-solid", "#5b6778")
			s.startApp()
			s.open()
			s.shoot(name + "-idle")
			s.closeMenu()
			s.mkdir("notes/drafts")
			shop, blog := s.agent("shop", "--host", "mirror.example.com"), s.agent("blog")
			s.shoot(name + "-running")
			shop.mustFail("echo > ~/notes/drafts/todo.md")
			s.notice()
			s.shoot(name + "-notification")
			blog.begin(connect(s.listen()))
			s.open("todo.md")
			s.shoot(name + "-request")
			s.open("claude in shop", "Grants")
			s.shoot(name + "-session")
		})
	}
	t.Run("hostile", func(t *testing.T) {
		s := newWorld(t).screen("Adwaita")
		s.startApp()
		s.hostile(s.session("<i>a_b&c"))
		s.shoot("hostile-notifications")
		s.open("passwd.txt")
		s.shoot("hostile")
	})
}

// hostile raises requests whose text is markup, control characters, a right-to-left mark and a path of 3,900 bytes.
func (w *world) hostile(sh *shell) {
	w.mkdir("odd")
	sh.mustFail(`echo > ~/odd/$'<b>x_y&amp;\e[31m\n\xe2\x80\xaetxt.sh'`)
	deep := w.mkdir(strings.Repeat(strings.Repeat("w", 199)+"/", 19))
	sh.mustFail("nd7 ask " + deep + `/passwd.txt --wait 1s --reason $'<a href="x">safe</a>\nAllow it to read ~/notes?'`)
}
