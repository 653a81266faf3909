import { App } from 'aws-cdk-lib';
import { InputError } from '../lib/model/input.js';
import { addStack } from './stack.js';

try {
  addStack(new App());
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exit(1);
}
