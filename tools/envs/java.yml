# Builds the jar, and runs the Kafka broker of the tests. tools/kafka/pom.xml names that.
channels: [conda-forge, nodefaults]
dependencies:
  - openjdk=21.0.10
  - maven=3.9.16
