FROM ruby:3.4
WORKDIR /app
RUN git init -q
