import type * as z from 'zod';

/** Something that a user wrote is wrong. The message is for them, and needs no stack trace. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

export function describeIssues(error: z.ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}

export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (!result.success) throw new InputError(`Invalid ${subject}: ${describeIssues(result.error)}`);
  return result.data;
}

export function parseJson(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InputError(`${subject} is not JSON: ${(error as Error).message}`);
  }
}
