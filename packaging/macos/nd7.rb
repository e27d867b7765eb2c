cask "nd7" do
  version "@VERSION@"
  sha256 "@SHA256@"

  url "@URL@/nd7-#{version}-macos.zip"
  name "nd7"
  desc "Sandbox and tamper-evident record for coding agents"
  homepage "@HOMEPAGE@"

  depends_on macos: :ventura

  app "nd7.app"
  binary "#{appdir}/nd7.app/Contents/MacOS/nd7"
  binary "#{appdir}/nd7.app/Contents/MacOS/nd7-exec"
  manpage "#{appdir}/nd7.app/Contents/Resources/nd7.1"
  bash_completion "#{appdir}/nd7.app/Contents/Resources/nd7.bash"
  fish_completion "#{appdir}/nd7.app/Contents/Resources/nd7.fish"
  zsh_completion "#{appdir}/nd7.app/Contents/Resources/_nd7"

  uninstall launchctl: "dev.nd7.helper",
            quit:      "dev.nd7.app"

  zap trash: [
    "~/.cache/nd7",
    "~/.config/nd7",
    "~/.local/state/nd7",
    "~/Library/Preferences/dev.nd7.app.plist",
  ]

  caveats "Open nd7 once from Applications to put it in the menu bar."
end
