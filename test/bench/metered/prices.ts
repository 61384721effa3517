/** US dollars in us-east-1, on demand, with no free tier. */
export const PRICES = {
  "Lambda requests": 0.2e-6,
  "Lambda GB-seconds, x86_64": 0.0000166667,
  "Lambda GB-seconds, arm64": 0.0000133334,
  "DynamoDB write units": 0.625e-6,
  "DynamoDB read units": 0.125e-6,
  "SQS requests": 0.4e-6,
  "S3 puts and lists": 0.005e-3,
  "S3 gets": 0.0004e-3,
  "S3 GB-months": 0.023,
  "HTTP API requests": 1e-6,
  "Secrets Manager calls": 0.05e-4,
  "Secrets Manager secrets": 0.4,
  "EKS calls": 0,
  "CloudWatch GB of logs": 0.5,
  "CloudWatch metrics": 0.3,
  "CloudWatch alarms": 0.1,
};

/** What Lambda's pollers ask of one empty queue in a month. */
export const IDLE_POLLS = 650_000;
export const MB_OF_ONE_VCPU = 1769;

/** Flux's controllers request 350m of CPU and 256 MiB, here at Fargate's prices for 730 hours. */
export const FLUX_PER_CLUSTER = (0.35 * 0.04048 + 0.25 * 0.004445) * 730;

/** Allowances, not measurements: what a call takes on AWS beyond what it takes on 127.0.0.1. */
export const LATENCY_MS = { dynamodb: 5, sqs: 15, s3: 30, secretsmanager: 30, eks: 100, cluster: 5, git: 150 };
/** For a call that opens a connection. */
export const HANDSHAKE_MS = 10;
/** For an invocation's first call to a cluster, since EKS shows a new token to STS. */
export const TOKEN_CHECK_MS = 50;
