$LOAD_PATH.unshift(File.join(ENV.fetch("WORKDIR"), "lib"))
require "minitest/autorun"

class HiddenTest < Minitest::Test
  include LemansReport::Assertions
end
