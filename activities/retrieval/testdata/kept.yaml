# Model-labelled questions about the sources that scripts/test-docs fetches.
# Do not tune search on these.
questions:
  - ask: "Force all traffic onto https and send the HSTS header."
    relevant: ["middleware/ssl.rb"]
  - ask: "Display upload sizes as 1.2 MB instead of a raw byte count."
    relevant: ["number_helper.rb#number_to_human_size"]
  - ask: "Clients poll this endpoint all the time. Answer 304 when the record hasn't been updated."
    relevant: ["conditional_get.rb#fresh_when", "conditional_get.rb#stale?"]
  - ask: "order.customer.name is all over the views. Expose it as order.customer_name, and cope with a nil customer."
    relevant: ["module/delegation.rb#delegate"]
  - ask: "Rails thinks the plural of \"cactus\" is \"cactus\". Teach it the right word."
    relevant: ["inflector/inflections.rb", "inflections.rb#pluralize"]
  - ask: "Record last_seen_at on each request without running validations or callbacks."
    relevant: ["persistence.rb#update_column", "persistence.rb#update_columns", "persistence.rb#touch"]
  - ask: "Prefix each log line with the tenant's name."
    relevant: ["tagged_logging.rb"]
  - ask: "Push progress updates to the browser as they happen instead of waiting for the whole response."
    relevant: ["metal/live.rb"]
  - ask: "Test that posting the form adds exactly one row to the table."
    relevant: ["testing/assertions.rb#assert_difference", "testing/assertions.rb#assert_changes"]
  - ask: "This migration runs raw SQL and rollback blows up. Say what should happen in each direction inside change."
    relevant: ["migration.rb#reversible", "migration.rb#Reversible Migrations", "migration.rb#IrreversibleMigration"]
  - ask: "The contact form has no table, but I want validations and form helpers to work with it."
    relevant: ["active_model/model.rb", "active_model/validations.rb#Active Model Validations"]
  - ask: "We're dropping a column next release. Make the model stop seeing it first so the deploy doesn't break."
    relevant: ["model_schema.rb#ignored_columns"]
  - ask: "Group the back-office controllers under /admin with their own module."
    relevant: ["mapper.rb#namespace", "mapper.rb#Scoping", "mapper.rb#scope"]
  - ask: "Hide soft-deleted rows from every query on this model unless we ask for them."
    relevant: ["scoping/default.rb"]
  - ask: "Each customer should see times in their own zone for the length of the request."
    relevant: ["time/zones.rb#use_zone", "time/zones.rb#zone=", "date_and_time/zones.rb#in_time_zone"]
  - ask: "Two admins edit the same product and the later save silently overwrites the first. We want the second one to get an error."
    relevant: ["locking/optimistic.rb", "errors.rb#StaleObjectError"]
  - ask: "Reject a quantity that isn't a whole number above zero."
    relevant: ["validations/numericality.rb"]
  - ask: "Make the logged-in user available to models during a request without passing it everywhere."
    relevant: ["current_attributes.rb"]
  - ask: "A user can post admin=true and make themselves an admin. Only accept name and email from the form."
    relevant: ["strong_parameters.rb#permit", "strong_parameters.rb#Action Controller Parameters", "strong_parameters.rb#Strong Parameters"]
  - ask: "I only need the email column as an array, without building a model for every row."
    relevant: ["calculations.rb#pluck"]
  - ask: "Show our own 404 page whenever any controller raises RecordNotFound."
    relevant: ["rescuable.rb#rescue_from", "metal/rescue.rb"]
  - ask: "Raise an error in development when somebody lazily loads an association."
    relevant: ["query_methods.rb#strict_loading", "core.rb#strict_loading!"]
  - ask: "The welcome job sometimes starts before the user row is visible. Only enqueue it once the transaction has gone through."
    relevant: ["transactions.rb#after_commit", "transactions.rb#after_create_commit", "transactions.rb#after_save_commit", "transactions.rb#Callbacks", "active_record/callbacks.rb#Transactions"]
  - ask: "The posts index fires one extra query per row to fetch the author. Get rid of the N+1."
    relevant: ["query_methods.rb#includes", "query_methods.rb#preload", "query_methods.rb#eager_load", "associations.rb#Eager loading of associations"]
  - ask: "Only match these routes when the request comes to the api subdomain."
    relevant: ["mapper.rb#constraints"]
  - ask: "The audit log should say which fields were modified and what their old values were."
    relevant: ["active_model/dirty.rb", "attribute_methods/dirty.rb"]
  - ask: "Showing the number of comments per article runs COUNT every time. Keep the number in a column on articles."
    relevant: ["counter_cache.rb", "associations.rb#belongs_to"]
  - ask: "Unsubscribe links need a token that can't be tampered with and stops working after a week."
    relevant: ["message_verifier.rb", "signed_id.rb"]
  - ask: "Fetching exchange rates is slow. Remember the result for an hour and recompute it only when it's missing."
    relevant: ["cache.rb#fetch", "cache.rb#Store"]
  - ask: "Stripe's webhook POST fails with InvalidAuthenticityToken. Switch that check off for this one controller."
    relevant: ["request_forgery_protection.rb#skip_forgery_protection", "request_forgery_protection.rb#protect_from_forgery", "request_forgery_protection.rb#RequestForgeryProtection"]
