require "taking"
