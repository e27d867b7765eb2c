# Evaluates a cask as far as Ruby alone can, and prints each stanza's arguments as JSON.
require "json"

class Stanzas
  KNOWN = %i[version sha256 url name desc homepage depends_on app binary manpage
             bash_completion fish_completion zsh_completion uninstall zap caveats].freeze

  def found
    @found ||= {}
  end

  def appdir
    "APPDIR"
  end

  KNOWN.each do |stanza|
    define_method(stanza) do |argument = nil|
      next found.fetch(stanza.to_s).first if argument.nil?

      pairs = argument.is_a?(Hash) ? argument.map { |key, value| ["#{stanza} #{key}", value] } : [[stanza.to_s, argument]]
      pairs.each { |key, value| (found[key] ||= []).concat(Array(value)) }
    end
  end
end

def cask(token, &block)
  stanzas = Stanzas.new
  stanzas.instance_eval(&block)
  puts JSON.generate(stanzas.found.merge("cask" => [token]))
end

load ARGV.fetch(0)
