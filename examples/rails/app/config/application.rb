require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "action_view/railtie"
require "rails/test_unit/railtie"

module Library
  class Application < Rails::Application
    config.load_defaults 6.1
    config.eager_load = false
    config.consider_all_requests_local = true
    config.action_controller.allow_forgery_protection = !Rails.env.test?
    config.active_record.maintain_test_schema = false
  end
end
