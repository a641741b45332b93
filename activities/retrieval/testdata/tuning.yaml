# Model-labelled questions about the sources that scripts/test-docs fetches.
questions:
  - ask: "Searching for \"50%\" matches everything because the percent sign acts as a wildcard."
    relevant: ["sanitization.rb#sanitize_sql_like"]
  - ask: "Let the invoice form create, edit and remove its line items in a single submit."
    relevant: ["nested_attributes.rb"]
  - ask: "Keep user preferences like theme and language in one JSON column but use them like normal attributes."
    relevant: ["active_record/store.rb"]
  - ask: "After saving a comment, send people back to whichever page they came from, or home if we can't tell."
    relevant: ["redirecting.rb#redirect_back"]
  - ask: "Nobody should be able to register an email that is already taken within the same organisation, whatever its casing."
    relevant: ["validations/uniqueness.rb"]
  - ask: "The nightly export loads all two million orders at once and the worker runs out of memory. Go through them a chunk at a time."
    relevant: ["relation/batches.rb"]
  - ask: "Order status is stored as 0, 1 or 2. I'd like names for those, with helpers like order.shipped?"
    relevant: ["active_record/enum.rb"]
  - ask: "Store the remember-me id in the browser so that the user can neither read nor alter it."
    relevant: ["cookies.rb#encrypted", "cookies.rb#Cookies"]
  - ask: "The trial expiry spec depends on today's date. Pin the clock in the test."
    relevant: ["time_helpers.rb"]
  - ask: "Put the staging site behind a simple username and password prompt in the browser."
    relevant: ["http_authentication.rb#Basic"]
  - ask: "The old /blog/:slug links should go to /articles/:slug with a 301, straight from the routes file."
    relevant: ["routing/redirection.rb"]
  - ask: "Add a button that downloads the generated report as a CSV attachment."
    relevant: ["data_streaming.rb"]
  - ask: "Send the reporting queries to the read replica and keep writes on the primary."
    relevant: ["connection_handling.rb#connected_to", "connection_handling.rb#connects_to", "database_selector.rb"]
  - ask: "Show \"Saved!\" once on the page after the redirect."
    relevant: ["middleware/flash.rb", "metal/flash.rb", "redirecting.rb#redirect_to"]
  - ask: "Give every new API client a random key automatically, with a way to rotate it."
    relevant: ["secure_token.rb"]
  - ask: "Importing 10,000 CSV rows one create at a time is slow. Write them in one statement and update the ones that already exist."
    relevant: ["persistence.rb#upsert_all", "persistence.rb#insert_all", "persistence.rb#upsert"]
  - ask: "Users need to sign in with a password, and we must store only a bcrypt hash of it."
    relevant: ["secure_password.rb"]
  - ask: "List the customers that have never placed an order."
    relevant: ["query_methods.rb#missing", "query_methods.rb#left_outer_joins"]
  - ask: "Turn an article's title into a URL-safe slug."
    relevant: ["inflections.rb#parameterize", "transliterate.rb#parameterize", "integration.rb#to_param"]
  - ask: "Building the index locks the users table on Postgres during deploy. Build it without blocking writes."
    relevant: ["schema_statements.rb#add_index", "migration.rb#disable_ddl_transaction!", "migration.rb#Transactional Migrations"]
  - ask: "The same action has to give HTML to browsers and JSON to the mobile app."
    relevant: ["mime_responds.rb#respond_to"]
  - ask: "Sign-up must fail unless the terms of service box is ticked."
    relevant: ["validations/acceptance.rb"]
  - ask: "Combine the default settings with the user's overrides without losing nested keys."
    relevant: ["hash/deep_merge.rb"]
  - ask: "Two requests at once both see no tag and both insert it, so we get a unique violation. Make get-or-create safe."
    relevant: ["relation.rb#create_or_find_by", "relation.rb#find_or_create_by"]
  - ask: "Send the duration of every SQL query to our metrics service."
    relevant: ["active_support/notifications.rb", "active_support/subscriber.rb"]
  - ask: "Credit card numbers are showing up in production.log. Mask them."
    relevant: ["filter_parameters.rb", "parameter_filter.rb"]
  - ask: "Concurrent withdrawals can overdraw an account. Hold the row with SELECT FOR UPDATE while we change the balance."
    relevant: ["locking/pessimistic.rb", "query_methods.rb#lock"]
  - ask: "Leave password_digest out of the user's JSON and add the full_name method to it."
    relevant: ["serializers/json.rb#as_json", "active_model/serialization.rb"]
  - ask: "Comments should be attachable to either a photo or a video."
    relevant: ["associations.rb#Polymorphic Associations", "delegated_type.rb"]
  - ask: "Long descriptions break the card layout. Cut them at 80 characters with an ellipsis, without splitting a word."
    relevant: ["string/filters.rb#truncate", "string/filters.rb#truncate_words"]
