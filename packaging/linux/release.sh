#!/usr/bin/env bash
# The Linux half of scripts/release, which sources it.
# shellcheck disable=SC2154 # The options, $work and $made are that script's.

need "install it with your package manager; dpkg-deb comes in dpkg" dpkg-deb tar gzip
arch=${arch:-$(go env GOHOSTARCH)}
programs='nd7 nd7-exec nd7-helper nd7-menu'

# lay_out DIR PREFIX ZSH_FOLDER fills DIR with what belongs under PREFIX.
lay_out() {
	local program share=$1/share
	mkdir -p "$1/bin"
	for program in $programs; do
		put 755 "$1/lib/nd7/$program" <"$work/linux-$arch/$program"
		ln -s "../lib/nd7/$program" "$1/bin/$program"
	done
	fill packaging/linux/nd7-helper.service PREFIX="$2" | put 644 "$1/lib/systemd/user/nd7-helper.service"
	fill packaging/linux/apparmor-profile PREFIX="$2" | put 644 "$share/nd7/apparmor-profile"
	put 644 "$share/applications/nd7-menu.desktop" <packaging/linux/nd7-menu.desktop
	put 644 "$share/icons/hicolor/256x256/apps/nd7.png" <Resources/nd7.png
	put 644 "$share/icons/hicolor/scalable/apps/nd7.svg" <Resources/nd7.svg
	put 644 "$share/bash-completion/completions/nd7" <"$work/docs/bash"
	put 644 "$share/fish/vendor_completions.d/nd7.fish" <"$work/docs/fish"
	put 644 "$share/zsh/$3/_nd7" <"$work/docs/zsh"
	gzip -9n <"$work/docs/man" | put 644 "$share/man/man1/nd7.1.gz"
	put 644 "$share/doc/nd7/copyright" <"$work/docs/licences"
}

step "building for $arch"
for program in $programs; do build linux "$arch" 0 "$program"; done
document linux 0

step "making the .deb"
deb=$work/deb
lay_out "$deb/usr" /usr vendor-completions
size=$(du -sk --apparent-size "$deb" | cut -f1)
(cd "$deb" && find usr -type f -exec md5sum {} + | sort -k2) | put 644 "$deb/DEBIAN/md5sums"
# To dpkg, 1.2.3~rc.1 comes before 1.2.3, and 1.2.3-rc.1 after it.
fill packaging/linux/debian/control DEBIAN_VERSION="$(tr - '~' <<<"$version")" ARCH="$arch" SIZE="$size" | put 644 "$deb/DEBIAN/control"
put 644 "$deb/DEBIAN/triggers" <packaging/linux/debian/triggers
put 755 "$deb/DEBIAN/postinst" <packaging/linux/debian/postinst
put 755 "$deb/DEBIAN/postrm" <packaging/linux/debian/postrm
dpkg-deb --root-owner-group -Zgzip -z"${DPKG_DEB_COMPRESSOR_LEVEL:-6}" --build "$deb" "$made/nd7_${version}_$arch.deb" >/dev/null

# It holds no folders, so that unpacking it changes none of those in /usr/local.
step "making the tarball"
name=nd7-$version-linux-$arch
lay_out "$work/$name" /usr/local site-functions
(cd "$work" && find "$name" ! -type d | sort | tar --owner=0 --group=0 --numeric-owner -cf - -T -) | gzip -n >"$made/$name.tar.gz"
