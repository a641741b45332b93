class ApplicationController < ActionController::Base
  protect_from_forgery with: :exception, unless: -> { request.media_type == "application/json" }
end
