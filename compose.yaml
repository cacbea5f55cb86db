# A ring of three on one machine; see docs/cluster.md.
x-node: &node
  build: .
  init: true
  restart: on-failure

x-ring: &ring
  RINGCRAWL_PEERS: a=a:7401,b=b:7401,c=c:7401
  RINGCRAWL_SECRET: ${RINGCRAWL_SECRET:?set it to 16 or more random characters}

services:
  a:
    <<: *node
    environment: { <<: *ring, RINGCRAWL_NAME: a }
    volumes: ["a:/data"]
  b:
    <<: *node
    environment: { <<: *ring, RINGCRAWL_NAME: b }
    volumes: ["b:/data"]
  c:
    <<: *node
    environment: { <<: *ring, RINGCRAWL_NAME: c }
    volumes: ["c:/data"]

volumes: { a: {}, b: {}, c: {} }
