-- A sample of the live database, as the first migration left it.
CREATE TABLE "schema_migrations" ("version" varchar NOT NULL PRIMARY KEY);
CREATE TABLE "books" ("id" integer PRIMARY KEY AUTOINCREMENT NOT NULL, "title" varchar NOT NULL, "author" varchar NOT NULL, "shelf_code" varchar NOT NULL);
CREATE TABLE "reviews" ("id" integer PRIMARY KEY AUTOINCREMENT NOT NULL, "book_id" integer NOT NULL REFERENCES "books" ("id"), "stars" integer NOT NULL, "body" text);
CREATE INDEX "index_reviews_on_book_id" ON "reviews" ("book_id");
INSERT INTO schema_migrations VALUES ('20240101000000');
INSERT INTO books VALUES (1, 'Middlemarch', 'George Eliot', 'F-12'), (2, 'Dracula', 'Bram Stoker', 'H-03');
INSERT INTO reviews VALUES (1, 1, 5, 'Worth the winter.'), (2, 1, 4, 'Long.');
