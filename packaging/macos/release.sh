#!/usr/bin/env bash
# The macOS half of scripts/release, which sources it.
# shellcheck disable=SC2154 # The options, $work and $made are that script's.

need "install Apple's command line tools: xcode-select --install" lipo codesign ditto xcrun shasum
app=$made/nd7.app
contents=$app/Contents
archive=$made/nd7-$version-macos.zip

# Without this, what cgo links runs only on the macOS that built it and later ones.
oldest=-mmacosx-version-min=13.0
export CGO_CFLAGS="-O2 $oldest" CGO_LDFLAGS=$oldest

# sign PATH [FLAG...]. The entitlements are empty: no program needs an exception
# to the hardened runtime, and nd7 run refuses an nd7-exec that has one.
sign() {
	local stamp=--timestamp
	[[ -n $identity ]] || stamp=--timestamp=none
	codesign --force --sign "${identity:--}" ${keychain:+--keychain "$keychain"} $stamp \
		--options runtime --entitlements Resources/nd7.entitlements "${@:2}" "$1"
}

pack() { ditto -c -k --sequesterRsrc --keepParent "$app" "$1"; }
notary() { xcrun notarytool "$@" --keychain-profile "$notary_profile" ${keychain:+--keychain "$keychain"}; }

# member NAME JSON prints a string member.
member() { sed -n "s/.*\"$1\" *: *\"\\([^\"]*\\)\".*/\\1/p" <<<"$2"; }

notarize() {
	local verdict
	pack "$work/nd7.zip"
	# notarytool exits 0 on any verdict, a rejection too.
	verdict=$(notary submit "$work/nd7.zip" --wait --timeout 1h --output-format json) ||
		die "notarytool got no verdict: $verdict" "check the profile: xcrun notarytool history --keychain-profile '$notary_profile'"
	if [[ $(member status "$verdict") != Accepted ]]; then
		notary log "$(member id "$verdict")" >&2 || true
		die "Apple did not accept the app: $verdict" "its log is above; the identity must be a Developer ID Application certificate"
	fi
}

for cpu in arm64 amd64; do
	step "building for $cpu"
	build darwin $cpu 0 nd7
	build darwin $cpu 0 nd7-exec
	build darwin $cpu 1 nd7-helper
	# darwinkit gives libffi the address of a slice, which Go 1.25 and later would keep on the stack.
	build darwin $cpu 1 nd7-menu -gcflags=github.com/progrium/darwinkit/...=-d=variablemakehash=qn
done
document darwin 1

step "laying out the bundle"
mkdir -p "$contents/MacOS"
for program in nd7 nd7-exec nd7-helper nd7-menu; do
	lipo -create -output "$contents/MacOS/$program" "$work/darwin-arm64/$program" "$work/darwin-amd64/$program"
	chmod 755 "$contents/MacOS/$program"
done
fill Resources/Info.plist NUMBER="${version%%-*}" | put 644 "$contents/Info.plist"
put 644 "$contents/Library/LaunchAgents/dev.nd7.helper.plist" <Resources/dev.nd7.helper.plist
put 644 "$contents/Resources/nd7.icns" <Resources/nd7.icns
put 644 "$contents/Resources/nd7.1" <"$work/docs/man"
put 644 "$contents/Resources/nd7.bash" <"$work/docs/bash"
put 644 "$contents/Resources/nd7.fish" <"$work/docs/fish"
put 644 "$contents/Resources/_nd7" <"$work/docs/zsh"
put 644 "$contents/Resources/licences.txt" <"$work/docs/licences"

# From the inside out: the bundle's signature, which is nd7-menu's, seals the others.
step "signing"
sign "$contents/MacOS/nd7" --identifier dev.nd7.cli
sign "$contents/MacOS/nd7-exec" --identifier dev.nd7.exec
sign "$contents/MacOS/nd7-helper" --identifier dev.nd7.helper
sign "$app"
codesign --verify --deep --strict "$app"

if [[ -n $notary_profile ]]; then
	step "notarizing"
	notarize
	step "stapling"
	xcrun stapler staple "$app"
	xcrun stapler validate "$app"
else
	echo "The app is not notarized: it runs here, but Gatekeeper stops a downloaded copy."
fi

# Only now, since stapling changes the bundle.
step "archiving"
pack "$archive"

if [[ -n $url ]]; then
	step "writing the cask"
	checksum=$(shasum -a 256 <"$archive")
	fill packaging/macos/nd7.rb VERSION="$version" SHA256="${checksum%% *}" URL="${url%/}" HOMEPAGE="${homepage:-$url}" >"$made/nd7.rb"
else
	echo "There is no cask without --url."
fi
